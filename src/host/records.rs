//! Reads our own records on the host.

use anyhow::Result;

use crate::base::checksum::sha256;
use crate::model::change::Change;
use crate::model::formats;
use crate::model::layout::Layout;
use crate::model::receipt::Receipt;
use crate::os::Disk;

pub fn last_change(disk: &Disk, layout: &Layout) -> Result<Option<Change>> {
    let path = layout.last_change();
    disk.read(&path).map(|bytes| formats::open_change(&bytes, &path)).transpose()
}

/// A damaged receipt must not strand a minion, so a change that needs its watcher falls back on its snapshot's.
pub fn receipt(disk: &Disk, layout: &Layout, last_change: Option<&Change>) -> Result<Receipt> {
    let path = layout.receipt();
    let Some(bytes) = disk.read(&path) else { return Ok(Receipt::empty()) };
    let mut receipt = match (formats::open_receipt(&bytes, &path), last_change) {
        (Err(_), Some(change)) if change.needs_watcher() => change.before.receipt.clone(),
        (opened, _) => opened?,
    };
    for (path, digest) in std::mem::take(&mut receipt.writing) {
        let now = disk.inspect(&path, sha256);
        let original = || receipt.originals.get(&path)?.as_deref().and_then(|backup| disk.inspect(backup, sha256));
        let before = receipt.written.get(&path).cloned().or_else(original);
        if now != before {
            receipt.written.insert(path, digest);
        }
    }
    Ok(receipt)
}
