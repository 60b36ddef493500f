//! The files that give a daemon its identity. All of them are written before any package of Salt's is installed.

mod check;
pub mod drop_ins;
mod given;
mod keys;
mod places;
pub mod single_settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::{Change, Situation, advice};
use crate::base::path::within;
use crate::model::access::Access;
use crate::model::action::{Action, File};
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::receipt::Form;
use crate::model::step::{Configure, Steps};
use crate::os::Disk;
use crate::salt::Settings;

/// What a packaged master is configured with, and so what we give any other.
const DEFAULT_MASTER: &str = "user: salt\n";

/// The configuration so far: its steps, and the disk as they leave it.
struct Draft<'a> {
    situation: &'a Situation<'a>,
    /// No package brings Salt, or brought it, so its services are ours.
    unpackaged: bool,
    disk: Disk,
    steps: Steps<Configure>,
    changed: BTreeSet<Daemon>,
    consumed: Vec<PathBuf>,
    /// For each file that we place, the option or the given file that it comes from.
    origins: BTreeMap<PathBuf, PathBuf>,
    warnings: Vec<String>,
}

/// `form` is how Salt will be installed; `None` with `-C`.
pub fn plan(situation: &Situation, form: Option<Form>, change: &mut Change) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let form_in_force = form.or(host.salt.as_ref().map(|salt| salt.form));
    let mut draft = Draft {
        situation,
        unpackaged: form_in_force.is_some_and(|form| form != Form::Packages),
        disk: host.disk.clone(),
        steps: Steps::default(),
        changed: BTreeSet::new(),
        consumed: Vec::new(),
        origins: BTreeMap::new(),
        warnings: Vec::new(),
    };
    draft.check_folder_name()?;
    draft.write_json(Daemon::Minion, "-j", request.minion_config.as_ref());
    draft.write_json(Daemon::Master, "-J", request.master_config.as_ref());
    draft.place_given_configuration()?;
    let master = draft.path("master");
    let needs_default = form.is_some() && draft.unpackaged && host.layout.is_system();
    if needs_default
        && request.wants(Daemon::Master)
        && !host.state(Daemon::Master).defined
        && !draft.disk.exists(&master)
    {
        draft.write(Daemon::Master, &master, DEFAULT_MASTER);
    }
    draft.write_single_settings()?;
    draft.place_id()?;
    draft.write_drop_ins()?;
    draft.check_configuration()?;
    draft.name_unread_drop_ins();
    draft.name_overruled_settings();
    // Last, since the configuration says where keys go.
    if request.new_key {
        draft.set_aside_own_key()?;
    }
    draft.place_given_keys()?;
    draft.forget_contradicted_master()?;

    change.warnings.append(&mut draft.warnings);
    change.warnings.extend(advice::on(situation, &draft.disk, form_in_force)?);
    if !draft.steps.is_empty() || form.is_some() {
        change.configure.append(close_root(situation, !draft.steps.is_empty()));
        // So that `uninstall --purge` can also take what the packages and the daemons will put there.
        let folder = host.disk.behind_link(&host.layout.config);
        match (&host.salt, host.disk.exists(&folder)) {
            (None, true) => change
                .configure
                .add(format!("keep a copy of {}", folder.display()), situation.pending([Action::Keep(folder)])),
            (None, false) => change.configure.note(situation.new_facts([Fact::WasAbsent(folder)])),
            (Some(_), _) => (),
        }
        let left_alone = |daemon: &Daemon| *daemon == Daemon::Minion && !request.wants(Daemon::Minion);
        let owed: Vec<Daemon> = draft
            .changed
            .iter()
            .flat_map(|daemon| daemon.readers())
            .copied()
            .filter(|daemon| !left_alone(daemon))
            .collect();
        change.configure.note(situation.new_facts([situation.restarts_owed(&owed)]));
    }
    change.configure.append(draft.steps);
    if !request.keep_inputs && !draft.consumed.is_empty() {
        let removals: Vec<Action> = draft.consumed.iter().cloned().map(Action::Remove).collect();
        let actions = situation.pending([Action::Note(Fact::Consumed(draft.consumed))]).into_iter().chain(removals);
        change.consume.add_optional("remove the given files, now that they are in place", actions);
    }
    Ok(())
}

/// Comes before any file is written there. An installer also sets aside a configuration that has another owner.
fn close_root(situation: &Situation, configures: bool) -> Steps<Configure> {
    let (Situation { request, host, .. }, mut steps) = (situation, Steps::default());
    let may_install = !request.config_only && situation.version_to_keep().is_none();
    if let Some(root) = host.layout.private_root().filter(|_| configures || may_install) {
        steps.note(situation.new_facts((!host.disk.exists(root)).then(|| Fact::WasAbsent(root.into()))));
        let folders = [root, &host.layout.config].map(|folder| Action::MakePrivate(folder.into()));
        steps.add(format!("close {} to other users", root.display()), folders);
    }
    steps
}

impl Draft<'_> {
    fn path(&self, name: &str) -> PathBuf {
        within(&self.situation.host.layout.config, name)
    }

    fn settings(&self, daemon: Daemon) -> Settings {
        self.situation.host.settings_on(&self.disk, daemon)
    }

    /// `readers` owe a restart if any of the actions changes anything.
    fn add(&mut self, summary: String, readers: &[Daemon], mut actions: Vec<Action>) {
        actions.retain(|action| !self.disk.reflects(action) || self.situation.host.is_drift_mended_by(action));
        if actions.iter().any(|action| !matches!(action, Action::MakeFolder { .. })) {
            self.disk.foresee(&actions);
            self.changed.extend(readers);
            self.steps.add(summary, actions);
        }
    }

    fn write(&mut self, reader: Daemon, path: &Path, text: impl Into<Rc<str>>) {
        // A large configuration is shared with the request, not copied.
        let file = File { path: path.into(), contents: text.into().into(), access: Access::Daemon };
        self.add(format!("write {}", path.display()), &[reader], vec![Action::Write(file)]);
    }

    /// A file as its package shipped it counts as absent.
    fn holds_other_than(&self, path: &Path, contents: &[u8]) -> bool {
        let is_default =
            |now: &[u8]| now == DEFAULT_MASTER.as_bytes() && self.situation.host.receipt.originals.contains_key(path);
        !self.situation.host.unedited.contains(path)
            && self.disk.inspect(path, |now| now != contents && !is_default(now)) == Some(true)
    }

    fn write_json(&mut self, daemon: Daemon, option: &str, yaml: Option<&Rc<str>>) {
        let (Some(yaml), path) = (yaml, self.path(daemon.name())) else { return };
        if !self.situation.request.force && self.holds_other_than(&path, yaml.as_bytes()) {
            let backup = path.with_extension("bak");
            let contents = self.disk.read(&path).unwrap_or_default();
            let copy = Action::Write(File { path: backup.clone(), contents, access: Access::Daemon });
            self.add(format!("keep the present file as {}", backup.display()), &[], vec![copy]);
        }
        self.write(daemon, &path, yaml.clone());
        self.origins.insert(path, option.into());
    }
}
