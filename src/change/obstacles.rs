//! What makes `revert` leave a finished change alone, since the Salt that is there may be the only way into the host.

use std::path::Path;

use anyhow::Result;

use super::restore::salt_differs;
use super::target::RollbackPlan;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::host::Host;
use crate::os::{files, machine};

const MIB: u64 = 1024 * 1024;
/// For the package database, the folders of a restored tree, and our records.
const LEAST_ROOM: u64 = 32 * MIB;
/// Salt's packages grow about that much as they are unpacked and compiled.
const GROWTH: u64 = 5;

pub fn check(plan: &RollbackPlan, host: &Host) -> Result<()> {
    if !salt_differs(plan, host) {
        return Ok(());
    }
    check_holds(host)?;
    if host.system.real { check_room(plan, host) } else { Ok(()) }
}

/// dpkg would replace a held package without a word.
fn check_holds(host: &Host) -> Result<()> {
    let holds_are_our_pin = host.system.manager.is_some_and(|manager| manager.pins_once_installed());
    let mut held = host.salt_in_brief().map(|salt| salt.packages).unwrap_or_default();
    held.retain(|name| host.packages.get(name).is_some_and(|package| package.held));
    if held.is_empty() || holds_are_our_pin {
        return Ok(());
    }
    Err(refusal(
        format!("the rollback would replace {}, which someone has put on hold", listing(&held)),
        format!("run `apt-mark unhold {}`, and then the same command again", Vec::from_iter(held).join(" ")),
    ))
}

/// The share of a disk that is set aside for root does not count, since rpm refuses to use it.
fn check_room(plan: &RollbackPlan, host: &Host) -> Result<()> {
    let unpacked = GROWTH * plan.to.package_files.as_deref().map_or(0, |folder| size_of(folder, host));
    let home = plan.to.salt.as_ref().and_then(|salt| salt.home.as_deref());
    let check = |folder: &Path, needed: u64| match folder.ancestors().find_map(machine::free_bytes) {
        Some(free) if free < needed => Err(refusal(
            format!(
                "putting the earlier Salt back needs {} MiB for {}, and its disk has {} MiB free",
                needed.div_ceil(MIB),
                folder.display(),
                free / MIB
            ),
            "free some space, then run the same command again",
        )),
        _ => Ok(()),
    };
    home.map_or(Ok(()), |home| check(home, LEAST_ROOM + unpacked))?;
    let uses_database =
        plan.to.package_files.is_some() || host.salt_in_brief().is_some_and(|now| !now.packages.is_empty());
    if uses_database { check("/var/lib".as_ref(), LEAST_ROOM) } else { Ok(()) }
}

fn size_of(path: &Path, host: &Host) -> u64 {
    if host.disk.is_folder(path) {
        host.disk.list(path).iter().map(|entry| size_of(entry, host)).sum()
    } else {
        files::length(path).unwrap_or_default()
    }
}
