//! What a person should know about the configuration that will be in force.

use anyhow::Result;

use super::{drop_ins, quickstart};
use crate::base::shell::quote;
use crate::base::text::listing;
use crate::daemons::words::masterless_cannot_wait;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::source::InstalledForm;
use crate::os::Disk;
use crate::salt::Settings;
use crate::salt::keys::WHERE_TO_FIND_FINGER;

/// `disk` is as the configuration leaves it.
pub fn on(situation: &Situation, disk: &Disk, form: Option<InstalledForm>) -> Result<Vec<String>> {
    let Situation { request, host, .. } = situation;
    let settings = |disk, daemon| host.settings_on(disk, daemon);
    let master = settings(disk, Daemon::Master);
    let mut warnings = Vec::from_iter(host.system.end_of_life.clone());
    if request.wants(Daemon::Minion) {
        let (before, after) = (settings(&host.disk, Daemon::Minion), settings(disk, Daemon::Minion));
        let minion = Minion { situation, disk, before, after, master: &master };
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
    if packaged && host.layout.config != host.layout.usual.config {
        let usual = host.layout.usual.config.display();
        warnings.push(format!(
            "packaged daemons read {usual}, not BS_SALT_ETC_DIR, unless their service sets SALT_CONFIG_DIR"
        ));
    }
    Ok(warnings)
}

pub fn other_folder(host: &Host) -> Option<String> {
    let (theirs, ours) = (host.other_minion_folder()?.display(), host.layout.config.display());
    let remedy = if host.system.distro.fixed_places { "" } else { "; to work on that folder, set BS_SALT_ETC_DIR" };
    Some(format!("the minion's service has it read {theirs}, not {ours}{remedy}"))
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
    master: &'a Settings,
}

impl Minion<'_> {
    fn warnings(&self) -> Vec<String> {
        let doubts = [("id", "the minion's id"), ("master", "the minion's masters"), ("user", "the minion's user")];
        let mut warnings: Vec<String> = self.unread_options();
        warnings.extend(doubts.iter().filter_map(|(key, what)| Some(cannot_tell(what, &self.after.doubt(key)?))));
        let others = [
            self.overruled_id(),
            self.empty_id(),
            self.marked_id(),
            self.overruled_masters(),
            self.local_file_client(),
            self.overruled_finger(),
            self.overruled_grains(),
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

    fn reads_drop_in(&self, name: &str) -> bool {
        let path = self.situation.host.layout.config.join("minion.d").join(name);
        self.after.files().any(|read| read == path)
    }

    fn unread_options(&self) -> Vec<String> {
        let mut options = drop_ins::of_options(self.situation.request);
        options.retain(|(_, name)| !self.reads_drop_in(name));
        let cause = self.after.describe("default_include");
        let warning =
            |(option, name)| format!("{option} has no effect: with {cause}, Salt does not read minion.d/{name}");
        options.into_iter().map(warning).collect()
    }

    fn overruled_id(&self) -> Option<String> {
        let (request, minion) = (self.situation.request, &self.after);
        let in_folder =
            request.config_inputs.iter().flat_map(|inputs| &inputs.files).any(|file| file.name == "minion_id");
        let (given, origin) = match &request.id {
            Some(id) => (id.clone(), "-i"),
            None if in_folder => (self.disk.text(minion.id_file())?.trim().into(), "minion_id"),
            None => return None,
        };
        let winner = minion.id();
        let cause = match minion.written("id").filter(|id| !id.is_empty()) {
            _ if winner.as_ref() == Some(&given) => return None,
            Some(written) if written != given => {
                format!("{} wins over {origin}; remove it for that to count", minion.describe("id"))
            }
            None if !minion.uses_id_file() => {
                format!("with {}, Salt ignores {origin}", minion.describe("minion_id_caching"))
            }
            _ if minion.is_on("append_domain") => format!("{} adds to it", minion.describe("append_domain")),
            _ => return None,
        };
        Some(match winner {
            Some(winner) => format!("the id is {winner}, not {given}: {cause}"),
            None => format!("the id will not be {given}: {cause}"),
        })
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

    fn overruled_masters(&self) -> Option<String> {
        let (Situation { request, host, .. }, minion) = (self.situation, &self.after);
        let mut given = quickstart::masters(request, minion, self.master);
        given.retain(|_| self.reads_drop_in(drop_ins::MASTER_ADDRESS));
        let main_counts = request.minion_config.is_some() || request.config_inputs.is_some() || !given.is_empty();
        let in_main =
            if main_counts { minion.texts_in(&host.layout.config.join("minion"), "master") } else { Vec::new() };
        let in_force = minion.masters();
        let loser = [given, in_main].into_iter().find(|masters| !masters.is_empty() && *masters != in_force)?;
        if self.is_disabled() {
            return Some(format!(
                "{} will not be used: {} is `disable`",
                listing(loser),
                minion.describe("master_type")
            ));
        }
        if minion.ignores_master() {
            let cause = "with `file_client: local`, Salt ignores `master` unless `use_master_when_local` is set";
            return (loser != ["127.0.0.1"]).then(|| format!("{} will not be used: {cause}", listing(loser)));
        }
        let files = listing(minion.setters("master").map(|file| file.display()));
        let cause = match minion.texts_in(minion.place_of("master")?.0, "master") {
            last if last == minion.texts("master") => format!("{} wins", minion.describe("master")),
            _ => format!("Salt joins the lists of drop-ins, and `master` is set in {files}"),
        };
        (!in_force.is_empty()).then(|| format!("the master is {}, not {}: {cause}", listing(&in_force), listing(loser)))
    }

    fn local_file_client(&self) -> Option<String> {
        (self.is_masterless() && !self.is_disabled()).then(|| {
            "with `file_client: local` the daemon keeps looking for a master at 127.0.0.1; `master_type: disable` ends that"
                .into()
        })
    }

    fn overruled_finger(&self) -> Option<String> {
        self.situation.request.master_finger.as_ref().filter(|_| self.reads_drop_in(drop_ins::MASTER_FINGER))?;
        let ours = self.situation.host.layout.config.join("minion.d").join(drop_ins::MASTER_FINGER);
        let is_overruled = self.after.texts_in(&ours, "master_finger") != self.after.texts("master_finger");
        is_overruled.then(|| format!("--master-finger has no effect: {} wins", self.after.describe("master_finger")))
    }

    fn overruled_grains(&self) -> Option<String> {
        let is_replaced = self.situation.request.grains.is_some() && self.after.include_replaces("grains");
        is_replaced.then(|| format!("--grains has no effect: {} replaces it", self.after.describe("grains")))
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
        let (before, after) = (self.before.masters(), self.after.masters());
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
            return Some(format!(
                "the minion has a new id: on {masters}, {}once it has joined, remove the old one with `{salt_key} -d {old}`",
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
