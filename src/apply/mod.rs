//! Carries out the steps of a plan, and can take them back. No other part changes the host, apart from the log.

mod admission;
pub mod bundle;
mod commands;
mod daemons;
mod fetch;
mod forward_proxy;
pub mod http;
mod keeper;
mod ledger;
pub mod lock;
pub mod outcome;
pub mod run;
pub mod states;
#[cfg(test)]
mod tests;
mod tls;
mod unpack;
mod verdict;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use self::http::Http;
use self::keeper::Keeper;
use self::ledger::Ledger;
use self::lock::Lock;
use crate::base::problem::failure;
use crate::host::{Host, readiness, tokens};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::step::Step;
use crate::os::clock::Stopwatch;
use crate::os::{Account, env, files, own_file, private_folders, programs, signals, windows_api};
use crate::plan::Situation;
use crate::report::Report;

pub struct Applier {
    /// `None` for work that stays within the scratch folder, and so leaves no receipt and no log.
    lock: Option<Lock>,
    ledger: Ledger,
    /// `None` where there is no state to go back to.
    keeper: Option<Keeper>,
    http: Http,
    variables: Vec<(String, String)>,
    scratch: PathBuf,
    log: PathBuf,
    /// What takes back the steps so far, besides the ledger.
    undo: Vec<Vec<Action>>,
    /// Whether the log and the scratch folder are ready.
    begun: bool,
    /// Whether a step that changes the host has been begun.
    pub changed: bool,
}

fn log_file(request: &Request, layout: &Layout) -> PathBuf {
    request.tmp_dir.as_ref().map_or_else(|| layout.log(), |folder| folder.join("minion-bootstrap.log"))
}

impl Applier {
    pub fn new(situation: &Situation, lock: Option<Lock>, report: &mut Report) -> Self {
        let Situation { request, host, repository, .. } = situation;
        let login = repository.login.clone().map(|login| (repository.base.clone(), login));
        repository.login.iter().for_each(|login| report.secrets.add(&login.password));
        host.receipt.pip.index.iter().for_each(|index| report.secrets.add_password_of(index));
        let mut variables = request.network.variables();
        variables.extend(request.tmp_dir.iter().map(|folder| ("TMPDIR".into(), folder.to_string_lossy().into())));
        Self {
            lock,
            ledger: Ledger::new(&host.receipt, &host.layout),
            keeper: None,
            http: Http { network: request.network.clone(), login, netrc: situation.stored_logins() },
            variables,
            scratch: situation.scratch.into(),
            log: log_file(request, &host.layout),
            undo: Vec::new(),
            begun: false,
            changed: false,
        }
    }

    /// Returns the output of the last action.
    pub fn run(&mut self, steps: &[Step], host: &Host, report: &mut Report) -> Result<String> {
        host.disk.check()?;
        let mut output = String::new();
        for step in steps {
            signals::check()?;
            if step.is_shown() {
                self.begin(report)?;
                self.changed |= step.changes_host();
                report.step_begins(step);
            }
            self.undo.push(step.undo.clone());
            let start = Stopwatch::start();
            let result = self.run_actions(&step.actions, host, report);
            if step.is_shown() {
                report.step_ends(step, start.elapsed(), result.is_ok());
            }
            let what = if step.is_shown() { &step.summary } else { "update the receipt" };
            match result.with_context(|| format!("could not {what}")) {
                Err(error) if step.optional && !signals::has_come() => report.warn(&format!("{error:#}")),
                other => output = other?,
            }
        }
        Ok(output)
    }

    fn begin(&mut self, report: &mut Report) -> Result<()> {
        if !std::mem::replace(&mut self.begun, true) && self.lock.is_some() {
            report.open_log(&self.log)?;
            self.ledger.make_own_folder()?;
            if self.scratch.starts_with(self.ledger.folder()) {
                files::remove(&self.scratch)?;
                files::make_folder(&self.scratch, Access::Everyone)?;
            }
        }
        Ok(())
    }

    /// Puts back the files that this run has changed so far.
    pub fn undo(&mut self, host: &Host, report: &mut Report) -> Result<()> {
        while let Some(actions) = self.undo.pop() {
            self.run_actions(&actions, host, report)?;
        }
        self.ledger.undo()?;
        self.keeper.as_mut().map_or(Ok(()), Keeper::discard)
    }

    /// Records the outcome, unless the run has removed the state folder.
    pub fn close(mut self, ok: bool) -> Result<()> {
        files::remove(&self.scratch)?;
        self.ledger.receipt.ok = Some(ok);
        if files::exists(self.ledger.folder()) || (ok && !self.begun) { self.ledger.save() } else { Ok(()) }
    }

    fn run_actions(&mut self, actions: &[Action], host: &Host, report: &mut Report) -> Result<String> {
        if let Some(keeper) = &mut self.keeper {
            keeper.save_before(actions, &self.scratch)?;
        }
        // All at once, so that a thousand keys cost one receipt.
        for path in actions.iter().filter_map(Action::tracked_path).filter(|path| !path.starts_with(&self.scratch)) {
            self.ledger.track(path)?;
        }
        let mut output = String::new();
        let mut has_news = true;
        for action in actions {
            // Notes in a row share one write, which comes before whatever follows them. `save` compares the whole
            // receipt, so it is not called for each of a thousand files.
            let is_note = matches!(action, Action::Note(_));
            if has_news && !is_note {
                self.ledger.save()?;
            }
            has_news = is_note;
            report.detail(&action.to_string());
            output = self.perform(action, host, report).map_err(|error| daemons::explain(error, actions, host))?;
        }
        self.ledger.note_written(actions);
        self.ledger.save()?;
        Ok(output)
    }

    fn perform(&mut self, action: &Action, host: &Host, report: &mut Report) -> Result<String> {
        if let Some(folder) = action.created_path().and_then(Path::parent) {
            self.ledger.make_folder(folder, Access::Everyone, &self.scratch)?;
        }
        match action {
            Action::Run(command) => return commands::run(command, &self.variables, self.lock.as_ref(), report),
            Action::TryOut(command) => {
                let outcome = commands::run(command, &self.variables, self.lock.as_ref(), report);
                let cannot_run =
                    |error: anyhow::Error| anyhow!("{error:#}\n{} cannot be run on this host", command.argv[0]);
                outcome.map_err(|error| if signals::has_come() { error } else { cannot_run(error) })?;
            }
            Action::Spawn { command, output } => programs::start(command, output.as_deref())?,
            Action::SpawnWithOurArguments(command) => {
                programs::start(&command.clone().args(env::arguments().split_off(1)), None)?
            }
            Action::Windows(change) => windows_api::perform(change)?,
            Action::MakePrivate(path) => {
                self.ledger.make_folder(path, Access::Owner, &self.scratch)?;
                private_folders::close(path)?;
            }
            Action::Unzip { file, into } => files::unzip(file, into)?,
            Action::Kill(service) => daemons::kill(service)?,
            Action::Terminate(service) => daemons::terminate(service)?,
            Action::Write(file) | Action::Put(file) => files::write_bytes(&file.path, file.access, &file.contents)?,
            Action::Link { path, target } => files::link(path, target)?,
            Action::SetAside(path) | Action::Remove(path) => files::remove(path)?,
            Action::Keep(_) => (),
            Action::Restore(path) => self.ledger.restore(path)?,
            Action::MakeFolder { path, access } => self.ledger.make_folder(path, *access, &self.scratch)?,
            Action::Copy { from, to } => files::copy(from, to)?,
            Action::CopySelf(to) => {
                let mut program = files::open(own_file::path()?)?;
                files::write(to, Access::Program, |copy| Ok(io::copy(&mut program, copy).map(drop)?))?;
            }
            Action::Rename { from, to } => files::rename(from, to)?,
            Action::RemoveIfEmpty(path) => _ = files::remove_if_empty(path),
            Action::SetAccess { path, owner, group_of, access, .. } => {
                let account = |name| {
                    Account::named(name)?.ok_or_else(|| {
                        failure(
                            format!("there is no user {name}"),
                            "add that user, or correct `user` in the configuration",
                        )
                    })
                };
                files::set_access(
                    path,
                    Account { user: account(owner)?.user, group: account(group_of)?.group },
                    *access,
                )?;
            }
            Action::Read(url) => {
                return Ok(String::from_utf8_lossy(&self.http.read(url, report)?.unwrap_or_default()).into());
            }
            Action::FetchKey { url, fingerprint, to, encoding } => {
                let key = Action::write(
                    to,
                    fetch::key(&self.http, url, *fingerprint, report)?.encode(*encoding),
                    Access::Everyone,
                );
                if !host.disk.reflects(&key) {
                    self.run_actions(&[key], host, report)?;
                }
            }
            Action::Download { from, checksum, to } => fetch::download(&self.http, from, checksum, to, report)?,
            Action::Unpack { from, checksum, into } => fetch::unpack(&self.http, from, checksum, into, report)?,
            Action::PackBundle { folder, manifest, to } => files::write(to, Access::Everyone, |file| {
                let mut buffered = BufWriter::new(file);
                bundle::pack(folder, manifest.clone(), &mut buffered)?;
                Ok(buffered.flush()?)
            })?,
            Action::UnpackBundle { file, into } => bundle::unpack(file, into)?,
            Action::AwaitDaemon(service) => readiness::wait_until_up(host, service)?,
            Action::AwaitKey(path) => daemons::await_key(host, path)?,
            Action::SaveFile(_) | Action::SaveTree(_) | Action::SavedPackages(_) | Action::HandOver(_) => {
                self.keeper.as_mut().context("there is no state to save")?.perform(action)?;
            }
            Action::RestoreTree { from, to } => files::copy_sharing(from, to)?,
            Action::AwaitTokenEngine => tokens::await_engine(host)?,
            Action::Note(fact) => self.ledger.receipt.note(fact),
        }
        Ok(String::new())
    }
}
