//! Runs our scripts against stand-ins for the package managers that the lab does not have.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::model::distro::UNKNOWN;
use crate::os::programs;

/// What `manager` finds unneeded among `added`, where `tool` is a program that consists of `script`.
fn unneeded(manager: &str, tool: &str, script: &str, added: &[&str]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join(tool);
    fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let text = String::new;
    let context = Context {
        platform: &Platform {
            id: text(),
            os_release: text(),
            name: text(),
            arch: text(),
            distro: &UNKNOWN,
            places: UNKNOWN.places(),
            cores: 1,
            vendor_builds: false,
        },
        reload_init: Vec::new(),
        disk: &Disk::default(),
        installed: &Inventory::new(),
        network: Network::default(),
        repository: Repository { base: text(), host: text(), login: None },
        scratch: folder.path().into(),
        tmp_dir: None,
        bundle: None,
        interrupted: false,
        prefer_binaries: false,
        named_by_us: &["htop".into()].into(),
    };
    let manager = named(manager).unwrap();
    let added: Vec<String> = added.iter().map(|name| name.to_string()).collect();
    let Some(Action::Run(command)) = manager.unneeded(&context, &added).pop() else { panic!("expected a command") };
    let command = command.env("PATH", format!("{}:/usr/bin:/bin", folder.path().display()));
    manager.parse_unneeded(&programs::run(&command, |_| ()).unwrap().stdout)
}

/// We added all three. htop needs ncurses, and something that we did not add needs zeromq.
const ADDED: [&str; 3] = ["ncurses", "zeromq", "htop"];

#[test]
fn a_trial_removal_tells_what_xbps_and_pkg_add_no_longer_need() {
    let fails_if_needed = r#"case " $* " in *" zeromq "*) exit 1 ;; *" htop "*) ;; *" ncurses "*) exit 1 ;; esac"#;
    assert_eq!(unneeded("xbps", "xbps-remove", fails_if_needed, &ADDED), ["htop", "ncurses"]);
    assert_eq!(unneeded("pkg_add", "pkg_delete", fails_if_needed, &ADDED), ["htop", "ncurses"]);
}

#[test]
fn a_packages_dependents_tell_what_pkg_no_longer_needs() {
    let dependents = "case $3 in ncurses) echo htop ;; zeromq) echo their-tool ;; esac";
    let added = [&ADDED[..], &["sysutils/htop"]].concat();
    assert_eq!(unneeded("pkg", "pkg", dependents, &added), ["htop", "ncurses"]);
}

#[test]
fn apk_is_given_the_packages_that_we_named_and_drops_their_dependencies_itself() {
    assert_eq!(unneeded("apk", "apk", "exit 1", &ADDED), ["htop"]);
}

#[test]
fn apks_failure_is_excused_only_if_our_own_packages_are_whole() {
    let database = tempfile::NamedTempFile::new().unwrap();
    fs::write(&database, "C:a\nP:salt\nV:3007.1-r0\n\nC:b\nP:theirs\nV:1-r0\nf:s\n\nC:c\nP:salt-api\nV:3007.1-r0\n\n")
        .unwrap();
    let is_whole = |name: &str, version: Option<&str>| {
        let package = Package { name: name.into(), version: version.map(String::from) };
        let check = apk::check_whole(database.path().to_str().unwrap(), &[Package::any("salt-api"), package]);
        programs::run(&check, |_| ()).unwrap().status.success()
    };
    assert!(is_whole("salt", Some("3007.1-r0")) && is_whole("salt", None));
    assert!(!is_whole("salt", Some("3008.1-r0")) && !is_whole("theirs", None) && !is_whole("salt-minion", None));
}

#[test]
fn tdnfs_own_listing_serves_where_rpm_is_missing() {
    let listing = "Loaded plugin: tdnfrepogpgcheck\npython3.11-x.noarch   1:2.0-1.ph5   @System\nsalt 3008.1-0\n";
    let inventory = named("tdnf").unwrap().parse_inventory(listing);
    let found: Vec<String> = inventory.iter().map(|(name, package)| format!("{name} {}", package.version)).collect();
    assert_eq!(found, ["python3.11-x 2.0-1.ph5", "salt 3008.1-0"]);
}
