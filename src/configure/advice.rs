//! What a person should know about the configuration that will be in force.

use std::path::Path;

use anyhow::Result;

use super::drop_ins::SINGLE_SETTINGS;
use super::types;
use crate::base::shell::quote;
use crate::base::text::listing;
use crate::daemons::words::masterless_cannot_wait;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::source::InstalledForm;
use crate::os::Disk;
use crate::salt::keys::WHERE_TO_FIND_FINGER;
use crate::salt::{Settings, block};

/// `disk` is as the configuration leaves it.
pub fn on(situation: &Situation, disk: &Disk, form: Option<InstalledForm>) -> Result<Vec<String>> {
    let Situation { request, host, .. } = situation;
    let settings = |disk, daemon| host.settings_on(disk, daemon);
    let master = settings(disk, Daemon::Master);
    let mut warnings = Vec::from_iter(host.system.end_of_life.clone());
    warnings.extend(ignored_version(situation));
    if request.wants(Daemon::Minion) {
        let (before, after) = (settings(&host.disk, Daemon::Minion), settings(disk, Daemon::Minion));
        let minion = Minion { situation, disk, before, after };
        if request.wait.is_some() && minion.is_masterless() {
            return Err(masterless_cannot_wait(&minion.after));
        }
        warnings.extend(other_folder(host));
        warnings.extend(minion.warnings());
    }
    if request.wants(Daemon::Master) {
        warnings.extend(master.doubt("user").map(|doubt| cannot_tell("the master's user", &doubt)));
    }
    if request.wants(Daemon::Syndic) && master.texts("syndic_master").is_empty() {
        warnings.push("no syndic_master is set, so the syndic will look for Salt's default, masterofmasters".into());
    }
    let packaged = form == Some(InstalledForm::Packages);
    if packaged && request.master_config.is_some() && master.written("user").is_none() {
        warnings.push(
            r#"-J sets no user, so the master will run as root; add "user": "salt" for the packaged default"#.into(),
        );
    }
    warnings.extend(faulty_settings(host, disk));
    Ok(warnings)
}

/// Vagrant passes its version along with `-C` at every provisioning, so one that the host has is not worth a warning.
fn ignored_version(situation: &Situation) -> Option<String> {
    let Situation { request, host, .. } = situation;
    let wanted = request.version.as_ref().filter(|_| situation.version_to_keep().is_none());
    let ignored = "-C installs nothing, so the version is ignored";
    match wanted {
        _ if request.installs() => None,
        Some(wanted) if host.salt.is_some() => {
            Some(format!("{ignored}; to move to it, run `{}`", host.layout.own_command(&format!("upgrade {wanted}"))))
        }
        _ => (wanted.is_some() || request.git.reference.is_some()).then(|| ignored.into()),
    }
}

pub fn other_folder(host: &Host) -> Option<String> {
    let (theirs, ours) = (host.other_minion_folder()?.display(), host.layout.config.display());
    let remedy = if host.system.distro.fixed_places { "" } else { "; to work on that folder, set BS_SALT_ETC_DIR" };
    Some(format!("the minion's service has it read {theirs}, not {ours}{remedy}"))
}

pub fn faulty_settings(host: &Host, disk: &Disk) -> Vec<String> {
    [hidden_settings(host, disk), types::wrong_values(host, disk)].concat()
}

/// Salt merges drop-ins, but lets any of them hide the main file. A run that configures the daemon mends that.
fn hidden_settings(host: &Host, disk: &Disk) -> Vec<String> {
    let mut warnings = Vec::new();
    for (daemon, options) in [(Daemon::Minion, "-C"), (Daemon::Master, "-C -M -N")] {
        let (settings, main) = (host.settings_on(disk, daemon), host.layout.config.join(daemon.name()));
        for key in ["grains", "grains_dirs", "engines", "engines_dirs", "user"] {
            let others: Vec<&Path> = settings.setters(key).filter(|file| *file != main).collect();
            // `--set` is meant to replace a value, apart from those that add up.
            let hides_by_chance = |file: &&Path| {
                host.receipt.written.contains_key(*file)
                    && (key.starts_with("grains") || !file.ends_with(SINGLE_SETTINGS))
            };
            let is_ours =
                |file: &&Path| file.file_name().is_some_and(|name| is_numbered_as_ours(&name.to_string_lossy()));
            let Some(hider) =
                others.last().filter(|_| others.iter().all(|file| hides_by_chance(file) && is_ours(file)))
            else {
                continue;
            };
            let Some(line) = settings.line_in(&main, key) else { continue };
            let lines_in = |file: &Path| block(&disk.text(file)?, key);
            let is_copied =
                lines_in(&main).is_some_and(|own| others.iter().any(|file| lines_in(file) == Some(own.clone())));
            let (own, in_force) = (settings.texts_in(&main, key), settings.texts(key));
            let is_included = key != "engines" && !own.is_empty() && own.iter().all(|item| in_force.contains(item));
            if !is_copied && !is_included {
                warnings.push(format!(
                    "`{key}` in {} (line {line}) does not count, since {} hides it; `{}` puts it in force",
                    main.display(),
                    hider.display(),
                    host.layout.own_command(options)
                ));
            }
        }
    }
    warnings
}

/// Unlike the drop-ins that `-c` has brought, which hide what their author wants hidden.
fn is_numbered_as_ours(name: &str) -> bool {
    name.starts_with("00-") || name.starts_with("99-")
}

fn cannot_tell(what: &str, doubt: &str) -> String {
    format!("we cannot tell {what} from the files alone: {doubt}")
}

/// The minion's settings before and after the run.
struct Minion<'a> {
    situation: &'a Situation<'a>,
    disk: &'a Disk,
    before: Settings,
    after: Settings,
}

impl Minion<'_> {
    fn warnings(&self) -> Vec<String> {
        let doubts = [("id", "the minion's id"), ("master", "the minion's masters"), ("user", "the minion's user")];
        let mut warnings: Vec<String> = Vec::new();
        warnings.extend(doubts.iter().filter_map(|(key, what)| Some(cannot_tell(what, &self.after.doubt(key)?))));
        let others = [
            self.empty_id(),
            self.marked_id(),
            self.local_file_client(),
            self.cached_master_key(),
            self.enrolment(),
            self.lost_master(),
        ];
        warnings.extend(others.into_iter().flatten());
        warnings
    }

    fn is_disabled(&self) -> bool {
        self.after.text("master_type").as_deref() == Some("disable")
    }

    /// One that ignores its `master` still finds a master that this run puts on the same host.
    fn is_masterless(&self) -> bool {
        self.is_disabled() || (self.after.is_masterless() && !self.situation.request.wants(Daemon::Master))
    }

    fn empty_id(&self) -> Option<String> {
        let is_empty = self.after.written("id")? == "None";
        is_empty.then(|| format!("the id is the word None, as it is when {} has no value", self.after.describe("id")))
    }

    fn marked_id(&self) -> Option<String> {
        let file = self.after.id_file();
        self.after.id()?.starts_with('\u{feff}').then(|| {
            format!("{} begins with a byte-order mark, which Salt makes part of the id; -i rewrites it", file.display())
        })
    }

    fn local_file_client(&self) -> Option<String> {
        (self.is_masterless() && !self.is_disabled()).then(|| {
            "with `file_client: local` the daemon keeps looking for a master at 127.0.0.1; `master_type: disable` ends that"
                .into()
        })
    }

    /// A minion caches its master's key when its own is accepted.
    fn was_enrolled(&self) -> bool {
        self.situation.host.disk.exists(self.before.pki().join("minion_master.pub"))
    }

    fn lost_master(&self) -> Option<String> {
        let request = self.situation.request;
        let becomes_masterless = self.is_masterless() || request.states.is_some() || request.pillar.is_some();
        (becomes_masterless && self.was_enrolled() && !self.before.is_masterless()).then(|| {
            format!("this makes the minion masterless, so it will no longer answer {}", listing(self.before.masters()))
        })
    }

    fn cached_master_key(&self) -> Option<String> {
        // The files may name a master that the running minion has never met.
        let before = self.situation.host.minion_masters().unwrap_or_else(|| self.before.masters());
        let after = self.after.masters();
        let new: Vec<&String> = after.iter().filter(|master| !before.contains(master)).collect();
        let moves = !before.is_empty() && !new.is_empty();
        let cached = self.after.pki().join("minion_master.pub");
        let stays = self.was_enrolled() && self.disk.read(&cached) == self.situation.host.disk.read(&cached);
        (moves && stays && self.situation.request.master_finger.is_none()).then(|| {
            format!(
                "the key of the old master, {}, is cached, and the minion will not trust {} unless it has the same key; \
                 if it has not, run again with --master-finger and {WHERE_TO_FIND_FINGER}",
                listing(&before),
                listing(new),
            )
        })
    }

    /// What to do on the master when an enrolled minion gets another id or key.
    fn enrolment(&self) -> Option<String> {
        let Situation { request, host, .. } = self.situation;
        if !self.was_enrolled() || request.quickstart || self.is_masterless() {
            return None;
        }
        let masters = Some(self.after.masters()).filter(|masters| !masters.is_empty());
        let masters = masters.map_or_else(|| "the master".into(), listing);
        let salt_key = host.layout.command_name("salt-key");
        let (old, new) = (self.before.id(), self.after.id());
        if let Some((old, new)) = old.as_ref().zip(new.as_ref()).filter(|(old, new)| old != new) {
            let (old, new) = (quote(old), quote(new));
            let accept = request.join.is_none().then(|| format!("accept it with `{salt_key} -a {new}`, and "));
            // We cannot tell a renamed host from a copy of one that is still at work.
            let if_copied = (!request.new_key).then(|| format!(". If this host is a copy of {old}, keep that id on the master, and give the copy its own key with --new-key"));
            let if_copied = if_copied.unwrap_or_default();
            return Some(format!(
                "the minion has a new id: on {masters}, {}once it has joined, remove the old one with `{salt_key} -d {old}`{if_copied}",
                accept.unwrap_or_default()
            ));
        }
        if request.join.is_some() {
            return None;
        }
        let key = |disk: &Disk, settings: &Settings| disk.text(settings.pki().join("minion.pem"));
        let id = quote(new.as_deref().unwrap_or("ID"));
        key(&host.disk, &self.before).filter(|old| key(self.disk, &self.after).as_ref() != Some(old)).map(|_| {
            format!(
                "{masters} will deny the new key while it holds the old key. If it still does: after this run, on {masters}, \
                 `{salt_key} -d {id}`; then here `{}`; then on {masters}, `{salt_key} -a {id}`",
                host.layout.own_command("-C"),
            )
        })
    }
}
