//! The way back to a saved state. It needs no network, and can be gone through again after a crash.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::path::within;
use crate::base::problem::{Status, failure, refusal};
use crate::base::text::listing;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::{Fact, Form};
use crate::model::request::Request;
use crate::model::saved_state::{After, Before, Outcome, Reason, SavedState};
use crate::model::step::{Revert, Steps};
use crate::plan::extras::{self, KeptCopy};
use crate::plan::order::{self, Performer};
use crate::plan::sources::installer;
use crate::plan::{Situation, switch};

pub struct Way {
    reason: Reason,
    pub(super) to: Before,
    /// `None` unless the change was kept, and someone may have worked on the host since.
    pub(super) after: Option<After>,
    /// The daemons that someone has enabled or disabled since the change, and which of the two.
    pub(super) later_choices: BTreeMap<Daemon, bool>,
    /// The files that the change had put in place are copied here before they are replaced.
    pub rejected: PathBuf,
}

struct Restoring {
    steps: Steps<Revert>,
    warnings: Vec<String>,
    stopped: Vec<Daemon>,
}

/// The order of going back, for a real run and a forecast alike.
pub fn run(way: &Way, performer: &mut dyn Performer) -> Result<()> {
    let (request, scratch) = (Request::for_restarts(), performer.host().layout.scratch());
    let Restoring { steps, warnings, stopped } =
        way.restoring(&Situation::new(&request, performer.host(), &scratch))?;
    performer.warn(&warnings);
    performer.perform(&steps)?;
    performer.has_stopped(&stopped);
    performer.look_again(None)?;
    performer.perform(&way.register_as_before(performer.host()))?;
    performer.look_again(None)?;
    performer.perform(&way.enable_as_before(performer.host()))?;
    match order::install(&request, &scratch, performer) {
        // The minion runs as it did. That its master refuses it is not the fault of going back.
        Err(error) if Status::of(&error) == Status::NotJoined => Ok(()),
        outcome => outcome.map(drop),
    }
}

impl Way {
    pub fn of(state: &SavedState, reason: Reason, host: &Host) -> Self {
        let rejected = host.layout.state().join("kept").join(format!("rejected-{}", state.time.as_second()));
        // Once going back has begun, a difference may be the work of a package's script.
        let left = state
            .after
            .iter()
            .filter(|_| state.going_back.is_none() && state.outcome == Outcome::Kept)
            .flat_map(|after| &after.enabled);
        let differing =
            left.filter(|(daemon, enabled)| host.is_set_up(**daemon) && host.state(**daemon).enabled != **enabled);
        let later_choices = differing.map(|(daemon, enabled)| (*daemon, !enabled)).collect();
        Self { reason, to: state.target(reason), after: state.after.clone(), later_choices, rejected }
    }

    fn restoring(&self, situation: &Situation) -> Result<Restoring> {
        let (host, mut steps, mut warnings) = (situation.host, Steps::default(), Vec::new());
        let salt_too = self.can_restore_salt(host, &mut warnings)?;
        let files = self.files_to_restore(host, &mut warnings);
        let (before, now) = (self.to.salt.as_ref(), host.salt_in_brief());
        // After a switch the packages' folder is cleared each time that we go this way, so they are installed each time.
        let clears_packages =
            self.to.package_files.is_some() && before.and_then(|salt| self.to.trees.get(salt.home.as_ref()?)).is_some();
        let salt_differs = salt_too && (host.receipt.unfinished || before != now.as_ref() || clears_packages);
        let restarts = self.daemons_to_restart(host);
        steps.note([Fact::RestartsOwed(restarts.clone())]);

        if self.was_sealed(host) && host.salt_job.is_some() {
            let message = "the host was sealed before the last change, so going back would cut off this job's minion";
            return Err(refusal(
                message,
                format!("`{}` does that once the job has returned", host.layout.own_command("seal")),
            ));
        }
        let mut stopped = self.daemons_to_stop(host, &files, &restarts);
        if salt_too && self.stops_minion(host) && host.salt_job.is_none() && !stopped.contains(&Daemon::Minion) {
            stopped.push(Daemon::Minion);
        }
        for daemon in &stopped {
            let service = host.service(*daemon);
            steps.add(format!("stop {}", service.name), host.system.init.stop(&service));
        }
        for copy in self.copies_of_later_extras(host).into_iter().filter(|_| salt_too) {
            warnings.push(copy.warning("since the change is not in the Salt that comes back"));
            steps.add(copy.summary(), copy.actions());
        }

        for daemon in self.added_roles(host).into_iter().rev() {
            let (service, state, init) = (host.service(daemon), host.state(daemon), host.system.init);
            let (stop, disable) =
                (state.needs_stop().then(|| init.stop(&service)), state.enabled.then(|| init.disable(&service)));
            steps.add(
                format!("stop and disable {}, which the change added", service.name),
                stop.into_iter().chain(disable).flatten(),
            );
        }
        if salt_differs {
            let was_there = |name: &String| {
                before.is_some_and(|salt| {
                    salt.packages.contains(name) && Some(&salt.home) == now.as_ref().map(|now| &now.home)
                })
            };
            let added: Vec<String> =
                now.iter().flat_map(|salt| &salt.packages).filter(|name| !was_there(name)).cloned().collect();
            steps.add(format!("remove {}", listing(&added)), switch::remove_packages(situation, &added));
        }
        if salt_too {
            steps.add("put back Salt's own files", self.restore_trees(host));
        }
        let went_with_a_tree = |path: &Path| salt_too && self.to.trees.keys().any(|tree| path.starts_with(tree));
        for path in files.iter().filter(|path| !went_with_a_tree(path)) {
            let verb = if self.to.files[path].is_some() { "put back" } else { "remove" };
            steps.add(format!("{verb} {}", path.display()), self.restore_file(host, path));
        }
        if let Some((salt, folder)) = before.zip(self.to.package_files.as_ref()).filter(|_| salt_differs) {
            if now.as_ref().is_none_or(|now| now.home != salt.home || now.form != salt.form) {
                // The package manager's log will show a fresh install, which must not pass for someone else's.
                let claims = host.claims(&host.package_records()?, false);
                let coming_back = Fact::PackagesAdded(&claims.ours & &salt.packages);
                steps.note(claims.facts.into_iter().chain([coming_back]));
            }
            let install = match host.system.installer {
                Some(installer) => installer::install_saved(situation, installer, &salt.version, folder),
                None => situation.manager()?.install_saved(&situation.packaging(), folder),
            };
            steps.add(format!("install Salt {} again", salt.version), switch::without_starts(situation, install));
        }
        if host.system.booted && files.iter().any(|path| !path.starts_with(&host.layout.config)) {
            steps.add("have the init system read its services again", host.system.init.reload());
        }
        let unaffected = Daemon::ALL
            .into_iter()
            .filter(|daemon| self.to.affected.contains(daemon) && !restarts.iter().any(|(owed, _)| owed == daemon));
        steps.note(
            [Fact::WentBack { to: self.to.receipt.clone().into(), salt_too, files }]
                .into_iter()
                .chain(unaffected.map(Fact::NothingOwed)),
        );
        Ok(Restoring { steps, warnings, stopped })
    }

    /// Of the folders that are about to be replaced, and that have something which their saved copies lack.
    fn copies_of_later_extras(&self, host: &Host) -> Vec<KeptCopy> {
        let is_saved = |entry: &PathBuf| {
            let in_copy =
                |(tree, copy): (&PathBuf, &Option<PathBuf>)| Some(copy.as_ref()?.join(entry.strip_prefix(tree).ok()?));
            self.to.trees.iter().filter_map(in_copy).any(|saved| host.disk.exists(saved))
        };
        let is_replaced =
            |folder: &PathBuf| self.after.is_some() && self.to.trees.keys().any(|tree| folder.starts_with(tree));
        let folders = extras::added_by_others(host).into_iter().filter(is_replaced);
        folders
            .filter(|folder| !host.disk.list(folder).iter().all(is_saved))
            .map(|folder| KeptCopy::of(folder, host))
            .collect()
    }

    /// False, with a warning, if Salt's version has to stay as it is.
    fn can_restore_salt(&self, host: &Host, warnings: &mut Vec<String>) -> Result<bool> {
        let (Some(before), now) = (&self.to.salt, host.salt_in_brief()) else { return Ok(false) };
        if let Some(after) = self
            .after
            .as_ref()
            .filter(|after| !host.receipt.unfinished && ![after.salt.as_ref(), Some(before)].contains(&now.as_ref()))
        {
            if after.salt.as_ref() != Some(before) {
                warnings.push(format!(
                    "Salt's own packages or version have changed since, so Salt {} is not put back",
                    before.version
                ));
            }
            return Ok(false);
        }
        let is_same =
            now.is_some_and(|now| (now.form, &now.version, &now.home) == (before.form, &before.version, &before.home));
        let copy = match before.form {
            Form::Packages => self.to.package_files.as_ref(),
            _ => before.home.as_ref().and_then(|home| self.to.trees.get(home)?.as_ref()),
        };
        if (is_same && !host.receipt.unfinished) || copy.is_some_and(|copy| host.disk.exists(copy)) {
            return Ok(true);
        }
        let message = format!("the files of Salt {} were not saved, so the version cannot go back", before.version);
        if self.reason == Reason::Asked {
            return Err(failure(
                message,
                format!("`{}` fetches it", host.layout.own_command(&format!("upgrade {}", before.version))),
            ));
        }
        warnings.push(message);
        Ok(false)
    }

    fn files_to_restore(&self, host: &Host, warnings: &mut Vec<String>) -> Vec<PathBuf> {
        let key_folders = [Daemon::Minion, Daemon::Master].map(|daemon| host.settings(daemon).pki());
        let is_key = |path: &Path| path.parent().is_some_and(|folder| key_folders.iter().any(|keys| keys == folder));
        let is_replaced_pair =
            |path: &Path| is_key(path) && self.to.files.get(&path.with_extension("pem")).is_some_and(Option::is_some);
        let mut files = Vec::new();
        for (path, copy) in &self.to.files {
            let (now, shown) = (host.digest_of(path), path.display());
            if now == copy.as_deref().and_then(|copy| host.digest_of(copy)) && (now.is_some() || copy.is_none()) {
                files.push(path.clone());
                continue;
            }
            // Salt writes keys by itself, so a key that differs is not someone's edit.
            let is_edited =
                self.after.as_ref().and_then(|after| after.files.get(path)).is_some_and(|left| *left != now)
                    && !is_key(path);
            let is_private = path.extension() == Some("pem".as_ref());
            match copy {
                _ if is_edited => {
                    warnings.push(format!("{shown} has been edited since the change, so it stays as it is"))
                }
                Some(copy) if !host.disk.exists(copy) => {
                    warnings.push(format!("the saved copy of {shown} is gone, so it stays as it is"))
                }
                _ if is_replaced_pair(path) && self.reason == Reason::Crash => {
                    warnings
                        .extend(is_private.then(|| {
                            format!("the new key in {shown} stays: the one that it replaced may have leaked")
                        }));
                }
                _ => {
                    warnings.extend((is_private && is_replaced_pair(path)).then(|| {
                        format!("the key that was replaced is back in {shown}; if it has leaked, replace it again")
                    }));
                    files.push(path.clone());
                }
            }
        }
        files
    }

    fn restore_file(&self, host: &Host, path: &Path) -> Vec<Action> {
        let (copy, now) = (&self.to.files[path], host.digest_of(path));
        if now == copy.as_deref().and_then(|copy| host.digest_of(copy)) {
            return Vec::new();
        }
        let folder_of =
            |path: &Path| Action::MakeFolder { path: path.parent().unwrap_or(path).into(), access: Access::Everyone };
        let rejected = within(&self.rejected, path);
        let mut actions = Vec::new();
        if now.is_some() {
            actions.extend([folder_of(&rejected), Action::Copy { from: path.into(), to: rejected }]);
        }
        match copy {
            Some(copy) => actions.extend([folder_of(path), Action::Copy { from: copy.clone(), to: path.into() }]),
            None => actions.push(Action::Remove(path.into())),
        }
        actions
    }

    fn restore_trees(&self, host: &Host) -> Vec<Action> {
        let python_changed = host.receipt.pip.packages != self.to.receipt.pip.packages;
        let is_new = |folder: &PathBuf| python_changed && !self.to.trees.keys().any(|saved| folder.starts_with(saved));
        let mut actions: Vec<Action> = extras::folders(host).into_iter().filter(is_new).map(Action::Remove).collect();
        for (path, copy) in &self.to.trees {
            match copy {
                Some(copy) => actions.extend([
                    Action::MakeFolder { path: path.parent().unwrap_or(path).into(), access: Access::Everyone },
                    Action::RestoreTree { from: copy.clone(), to: path.clone() },
                ]),
                None => actions.push(Action::Remove(path.clone())),
            }
        }
        actions
    }
}
