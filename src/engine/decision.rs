//! `confirm` and the deadline race for one decision. It is a file beside the snapshot, and needs no lock.

use std::path::PathBuf;

use anyhow::Result;

use crate::model::change::Change;
use crate::model::layout::Layout;
use crate::os::{Disk, files, first_come};

const CONFIRMED: &str = "confirmed";

fn path(layout: &Layout, change: &Change) -> PathBuf {
    layout.changes().join(change.number.to_string()).join("decision")
}

/// False if the deadline has come first.
pub fn confirm(layout: &Layout, change: &Change) -> Result<bool> {
    Ok(first_come::settle(&path(layout, change), CONFIRMED)? == CONFIRMED)
}

/// False if `confirm` has come first.
pub fn expire(layout: &Layout, change: &Change) -> Result<bool> {
    Ok(first_come::settle(&path(layout, change), "expired")? != CONFIRMED)
}

pub fn is_confirmed(layout: &Layout, change: &Change) -> bool {
    Disk::new(true).text(path(layout, change)).as_deref() == Some(CONFIRMED)
}

/// For a change that a later run adds to, and that therefore has to be confirmed anew.
pub(super) fn reopen(layout: &Layout, change: &Change) -> Result<()> {
    Ok(files::remove(&path(layout, change))?)
}
