//! `detect`: says which system this is.

use anyhow::Result;

use crate::host::System;
use crate::report::Report;

pub fn run(system: &System, report: &mut Report) -> Result<()> {
    let facts = [
        ("id", Some(system.id.as_str())),
        ("version", Some(system.os_release.as_str()).filter(|version| !version.is_empty())),
        ("family", system.distro.family.as_deref()),
        ("package_manager", system.manager.map(|manager| manager.name())),
        ("init", Some(if system.booted { system.init.name() } else { "none" })),
        ("arch", Some(system.arch.as_str())),
    ];
    for (name, value) in facts {
        report.add_fields(&serde_json::json!({name: value}));
        if !report.is_json() {
            report.say(&format!("{name:<16} {}", value.unwrap_or("unknown")));
        }
    }
    system.end_of_life.iter().for_each(|warning| report.warn(warning));
    Ok(())
}
