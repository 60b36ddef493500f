//! Which daemons an uninstall stops, and whether someone else has come to use Salt.

use std::path::{Path, PathBuf};

use super::packages::Packages;
use crate::host::Host;
use crate::model::daemon::Daemon;

pub struct Daemons {
    /// In the order in which they stop.
    pub ours: Vec<Daemon>,
    /// A Salt that is not ours to remove will still be on the host, or someone else's daemon runs on ours.
    pub salt_stays: bool,
    /// The folders of Salt's that stay for that.
    pub trees_that_stay: Vec<PathBuf>,
    pub notices: Vec<String>,
}

impl Daemons {
    pub fn of(host: &Host, packages: &Packages) -> Self {
        let mut daemons = Self {
            ours: Vec::new(),
            salt_stays: packages.salt_stays,
            trees_that_stay: Vec::new(),
            notices: Vec::new(),
        };
        let all = Daemon::ALL.into_iter().rev();
        if let Some(names) = host.salt.as_ref().and_then(|salt| salt.names) {
            let loses_package = |daemon: &Daemon| {
                let mut parts = names.of(daemon.name()).into_iter().chain([names.base.clone()]);
                parts.any(|name| packages.with_salt.contains(&name))
            };
            // Someone has installed other packages of Salt's over our archive, and its service is about to go.
            let is_from_our_archive = |daemon: &Daemon| {
                let is_packaged = names.of(daemon.name()).iter().all(|name| host.packages.contains_key(name));
                !is_packaged && has_our_service(host, *daemon)
            };
            daemons.ours = all.filter(|daemon| loses_package(daemon) || is_from_our_archive(daemon)).collect();
            daemons.trees_that_stay.extend(packages.salt_stays.then(|| host.layout.onedir()));
        } else if host.receipt.installed_by_us {
            daemons.judge_unpackaged(host, all.collect());
        } else {
            daemons.salt_stays |= host.salt.is_some();
            daemons.trees_that_stay.extend(host.salt.iter().filter_map(|salt| salt.home.clone()));
        }
        daemons
    }

    fn judge_unpackaged(&mut self, host: &Host, all: Vec<Daemon>) {
        let home = host.receipt.unpackaged.as_ref().map(|salt| &salt.home);
        if let Some(tree) = host.foreign_install_dir() {
            self.salt_stays = true;
            self.notices.push(format!("{} stays: it is not the Salt that we put there", tree.display()));
            self.trees_that_stay.push(tree.clone());
            if home.is_none_or(|home| *home == tree) {
                return;
            }
        }
        for daemon in all {
            let name = host.service(daemon).name;
            if runs_another_salt(host, daemon) {
                self.salt_stays = true;
                self.notices.push(format!("{name} is left as it is: it now runs another Salt than ours"));
            } else if let Some(home) = home.filter(|_| was_set_up_by_others(host, daemon)) {
                self.salt_stays = true;
                self.notices.push(format!("{} stays: someone else has set up {name}", home.display()));
                self.trees_that_stay.push(home.clone());
            } else {
                self.ours.push(daemon);
            }
        }
    }
}

/// The files by which we would define a daemon's service.
pub fn service_files(host: &Host, daemon: Daemon) -> Vec<PathBuf> {
    let actions = host.system.init.define(&host.service(daemon));
    actions.iter().filter_map(|action| action.tracked_path().map(PathBuf::from)).collect()
}

fn has_our_service(host: &Host, daemon: Daemon) -> bool {
    service_files(host, daemon).iter().any(|path| host.receipt.originals.contains_key(path))
}

/// A service that was only tuned still runs our Salt.
fn runs_another_salt(host: &Host, daemon: Daemon) -> bool {
    let Some(salt) = host.receipt.unpackaged.as_ref() else { return false };
    let command = host.layout.commands.join(daemon.program());
    let leads_elsewhere = |path: &PathBuf| {
        let text = host.disk.text(path).unwrap_or_default();
        // The command counts only as a whole word: /srv/usr/bin/salt-minion is another.
        let mut words = text.split(|sign: char| sign.is_whitespace() || "=\"'".contains(sign));
        let runs_command = path != &command && words.any(|word| command == Path::new(word));
        let runs_tree =
            text.contains(&*salt.home.to_string_lossy()) || host.disk.behind_link(path).starts_with(&salt.home);
        // A masked unit leads to an empty file, and runs nothing.
        !text.is_empty() && !runs_command && !runs_tree
    };
    let mut files = service_files(host, daemon).into_iter().chain([command.clone()]);
    files.any(|path| host.receipt.originals.contains_key(&path) && host.is_edited(&path) && leads_elsewhere(&path))
}

/// A service in use that we never defined, on a host where we define the ones that we are asked for.
fn was_set_up_by_others(host: &Host, daemon: Daemon) -> bool {
    let state = host.state(daemon);
    let we_define_services = Daemon::ALL.into_iter().any(|other| has_our_service(host, other));
    (state.running || state.enabled) && we_define_services && !has_our_service(host, daemon)
}
