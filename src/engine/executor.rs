//! Carries out steps, and keeps the receipt, the backups and the record of the change ahead of them.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::backups::{self, Backups};
use super::change_store::ChangeStore;
use super::labels::Labels;
use super::lock::Lock;
use super::receipt_store::ReceiptStore;
use super::{bundle_file, commands, fetch, salt_folder, waiting};
use crate::base::problem::failure;
use crate::host::{Host, readiness, tokens};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::change_state::Event;
use crate::model::layout::Layout;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::step::Step;
use crate::net::http::Http;
use crate::os::clock::Stopwatch;
use crate::os::{Account, env, faults, files, input, own_file, private_folders, programs, signals, windows_api};
use crate::report::Report;

pub struct Executor {
    /// `None` for work that stays within the scratch folder, and so leaves no receipt and no log.
    lock: Option<Lock>,
    pub receipts: ReceiptStore,
    pub changes: ChangeStore,
    backups: Backups,
    labels: Labels,
    http: Http,
    variables: Vec<(String, String)>,
    scratch: PathBuf,
    log: PathBuf,
    /// The `Step::cleanup` of the steps so far.
    cleanups: Vec<Vec<Action>>,
    /// Whether the log and the scratch folder are ready.
    is_ready: bool,
    /// Whether a step has changed the host since its file systems were last synced.
    has_unsynced_work: bool,
}

pub fn log_file(request: Option<&Request>, layout: &Layout) -> PathBuf {
    let tmp_dir = request.and_then(|request| request.tmp_dir.as_ref());
    tmp_dir.map_or_else(|| layout.log(), |folder| folder.join("minion-bootstrap.log"))
}

impl Executor {
    pub fn new(
        request: Option<&Request>,
        host: &Host,
        scratch: &Path,
        lock: Option<Lock>,
        report: &mut Report,
    ) -> Self {
        let network = request.map(|request| request.network.clone()).unwrap_or_default();
        let repository = host.repository(request.and_then(|request| request.mirror.as_ref()), network.plain_http);
        repository.login.iter().for_each(|login| report.secrets.add(&login.password));
        let (pip, origins) = (&host.receipt.pip, &host.receipt.origins);
        let remembered = pip.index.iter().chain(&pip.extra_indexes).chain(&origins.installers).chain(&origins.git_url);
        remembered.for_each(|address| report.secrets.add_password_of(address));
        let mut variables = network.variables();
        if !host.system.booted {
            // In a chroot with its own process ids, systemctl would take the outer systemd for this host's.
            variables.push(("SYSTEMD_OFFLINE".into(), "1".into()));
        }
        let tmp_dir = request.and_then(|request| request.tmp_dir.as_ref());
        variables.extend(tmp_dir.map(|folder| ("TMPDIR".into(), folder.to_string_lossy().into())));
        let network = host.with_package_managers_proxies(network, &repository);
        let login = repository.login.map(|login| (repository.base, login));
        Self {
            lock,
            receipts: ReceiptStore::new(&host.receipt, &host.layout),
            changes: ChangeStore::new(host),
            backups: Backups::new(&host.layout, scratch),
            labels: Labels::default(),
            http: Http { network, login, netrc: host.stored_logins() },
            variables,
            scratch: scratch.into(),
            log: log_file(request, &host.layout),
            cleanups: Vec::new(),
            is_ready: false,
            has_unsynced_work: false,
        }
    }

    /// Returns the output of its last action.
    pub fn run_step(&mut self, step: &Step, host: &Host, report: &mut Report) -> Result<String> {
        signals::check()?;
        if !step.is_shown() {
            return self.run_actions(&step.actions, host, report);
        }
        self.get_ready(report)?;
        report.step_begins(step);
        self.cleanups.push(step.cleanup.clone());
        let start = Stopwatch::start();
        self.has_unsynced_work = true;
        let result = self.run_actions(&step.actions, host, report);
        self.has_unsynced_work = true;
        report.step_ends(step, start.elapsed(), result.is_ok());
        match result.with_context(|| format!("could not {}", step.summary)) {
            Err(error) if step.optional && !signals::has_come() => {
                report.warn(&format!("{error:#}"));
                Ok(String::new())
            }
            other => other,
        }
    }

    fn get_ready(&mut self, report: &mut Report) -> Result<()> {
        if !self.is_ready && self.lock.is_some() {
            report.open_log(&self.log)?;
            self.receipts.make_own_folder()?;
            if self.scratch.starts_with(self.receipts.folder()) {
                files::remove(&self.scratch)?;
                files::make_folder(&self.scratch, Access::Everyone)?;
            }
            self.is_ready = true;
        }
        Ok(())
    }

    pub fn withdraw(&mut self, host: &Host, report: &mut Report) -> Result<()> {
        while let Some(actions) = self.cleanups.pop() {
            self.run_actions(&actions, host, report)?;
        }
        self.backups.put_all_back()?;
        self.receipts.withdraw()?;
        self.changes.withdraw()
    }

    /// Puts all on disk, and saves the receipt, unless there is no state folder, as after a purge.
    pub fn close(&mut self, host: &Host) -> Result<()> {
        files::remove(&self.scratch)?;
        self.sync(host)?;
        // After a purge, this must not bring the receipt back.
        if self.is_ready && files::exists(&host.layout.receipt()) {
            self.receipts.forget_missing_folders();
        }
        if files::exists(self.receipts.folder()) { self.receipts.save() } else { Ok(()) }
    }

    fn sync(&mut self, host: &Host) -> Result<()> {
        if std::mem::take(&mut self.has_unsynced_work) && self.lock.is_some() {
            files::sync_file_systems(&host.places_written_to())?;
        }
        Ok(())
    }

    fn run_actions(&mut self, actions: &[Action], host: &Host, report: &mut Report) -> Result<String> {
        self.record_ahead(actions)?;
        let mut output = String::new();
        let mut has_news = true;
        for action in actions {
            // Notes in a row share one write, which comes before whatever follows them. `save` compares the whole
            // receipt, so it is not called for each of a thousand files.
            let is_note = matches!(action, Action::Note(_));
            if has_news && !is_note {
                self.receipts.save()?;
            }
            has_news = is_note;
            if matches!(action, Action::Run(_) | Action::Spawn { .. }) {
                self.label(report)?;
            }
            self.labels.expect(action, host);
            report.detail(&action.to_string());
            let said = self.perform(action, host, report).map_err(|error| waiting::explain(error, actions, host))?;
            // Tidying up after a command does not take the place of its output.
            if !matches!(action, Action::Remove(_)) {
                output = said;
            }
            if let Some(path) = action.tracked_path().filter(|path| !path.starts_with(&self.scratch)) {
                self.receipts.note_done(path, action);
            }
            self.changes.save()?;
        }
        self.receipts.save()?;
        self.label(report).map(|()| output)
    }

    fn label(&mut self, report: &mut Report) -> Result<()> {
        self.labels.take().iter().try_for_each(|command| commands::run(command, &[], None, report).map(drop))
    }

    /// Backs up all that these actions will replace, at once, so that a thousand keys cost one receipt.
    fn record_ahead(&mut self, actions: &[Action]) -> Result<()> {
        self.changes.folder().inspect(|folder| self.backups.use_change_folder(folder));
        for action in actions {
            let path = match action {
                Action::Note(Fact::RestartsOwed(daemons)) => {
                    let daemons = daemons.iter().map(|(daemon, _)| *daemon);
                    self.changes.add_to_snapshot(|snapshot| snapshot.affected.extend(daemons));
                    continue;
                }
                Action::BackUp(path) | Action::RestoreOriginal(path) => Some(path.as_path()),
                other => other.tracked_path(),
            };
            let Some(path) = path.filter(|path| !path.starts_with(&self.scratch)) else { continue };
            // Of Salt's own folders, `BackUpTree` takes care.
            if matches!(action, Action::RestoreOriginal(_)) && files::is_folder(path) {
                continue;
            }
            let backup = self.backups.back_up(path, || self.receipts.author_of(path))?;
            if action.tracked_path().is_some() {
                self.receipts.track(path, action, backup.clone());
            }
            action.created_path().inspect(|path| self.receipts.expect_folders_of(path));
            // `Track` only says that something else will change a path, which is then no file of the configuration.
            if !matches!(action, Action::Track(_)) {
                self.changes.add_to_snapshot(|snapshot| _ = snapshot.files.entry(path.into()).or_insert(backup));
            }
        }
        self.changes.save()
    }

    fn restore_original(&mut self, path: &Path) -> Result<()> {
        let Some(original) = self.receipts.receipt.originals.get(path) else { return Ok(()) };
        backups::put_back(path, original.as_deref())?;
        self.receipts.receipt.forget(path);
        self.receipts.save()
    }

    fn perform(&mut self, action: &Action, host: &Host, report: &mut Report) -> Result<String> {
        faults::strike()?;
        if let Some(folder) = action.created_path().and_then(Path::parent) {
            self.receipts.make_folder(folder, Access::Everyone, &self.scratch)?;
        }
        match action {
            Action::Run(command) => {
                let home = host.salt.as_ref().and_then(|salt| salt.home.as_ref());
                let is_salts = home.is_some_and(|home| Path::new(&command.argv[0]).starts_with(home));
                let user = command.user.clone().or_else(|| is_salts.then(|| host.keeper_of_salts_code())?);
                return commands::run(&command.clone().run_as(user), &self.variables, self.lock.as_ref(), report);
            }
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
                self.receipts.make_folder(path, Access::Owner, &self.scratch)?;
                private_folders::close(path)?;
            }
            Action::Unzip { file, into } => files::unzip(file, into)?,
            Action::Kill(service) => waiting::kill(service)?,
            Action::Terminate(service) => waiting::terminate(service)?,
            Action::Write(file) | Action::WriteUntracked(file) => {
                files::write_bytes(&file.path, file.access, &input::bytes_of(&file.contents)?)?
            }
            Action::Link { path, target } => files::link(path, target)?,
            Action::RemoveTracked(path) | Action::Remove(path) => files::remove(path)?,
            // `record_ahead` has done all that these need.
            Action::Track(_) | Action::BackUp(_) => (),
            Action::RestoreOriginal(path) => self.restore_original(path)?,
            Action::MakeFolder { path, access } => self.receipts.make_folder(path, *access, &self.scratch)?,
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
            Action::ListFolder { record, page } => {
                return fetch::list_folder(&self.http, record.as_deref(), page, report);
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
                bundle_file::pack(folder, manifest.clone(), &mut buffered)?;
                Ok(buffered.flush()?)
            })?,
            Action::UnpackBundle { file, into } => bundle_file::unpack(file, into)?,
            Action::AwaitDaemon(service) => readiness::wait_until_up(host, service)?,
            Action::AwaitKey(path) => waiting::await_key(host, path)?,
            Action::AwaitStop(service) => waiting::await_stop(host, service)?,
            Action::AskSalt(daemons) => {
                host.ask_salt(daemons)?.iter().for_each(|fact| self.receipts.receipt.note(fact))
            }
            Action::BeginChange(change) => {
                // A rollback returns to files that Salt may have written only just now, and never synced.
                files::sync_file_systems(std::slice::from_ref(&host.layout.config))?;
                self.receipts.make_own_folder()?;
                self.changes.begin(change)?
            }
            Action::Advance(event) => {
                if matches!(**event, Event::Staged(_) | Event::Proven(_) | Event::Restored) {
                    self.sync(host)?;
                }
                self.changes.advance((**event).clone())?
            }
            Action::BackUpTree(path) => {
                if self.changes.snapshot().is_some_and(|snapshot| !snapshot.trees.contains_key(path)) {
                    let backup = self.backups.back_up_tree(path)?;
                    self.changes.add_to_snapshot(|snapshot| drop(snapshot.trees.insert(path.clone(), backup)));
                }
            }
            Action::PackagesBackedUp(folder) => {
                self.sync(host)?;
                self.changes.add_to_snapshot(|snapshot| snapshot.package_files = Some(folder.clone()))
            }
            Action::RestoreTree { from, to } => salt_folder::restore(from, to)?,
            Action::ReplaceSalt { new, home } => salt_folder::install(new, home)?,
            Action::AwaitTokenEngine => tokens::await_engine(host)?,
            Action::Note(fact) => {
                // Package managers and pip leave much of their work unsynced.
                if matches!(fact, Fact::InstallFinished(_) | Fact::Pip(_) | Fact::SaltRolledBack(_)) {
                    self.sync(host)?;
                }
                self.receipts.receipt.note(fact)
            }
        }
        Ok(String::new())
    }
}
