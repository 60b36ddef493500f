//! The order of an install. A real run and a forecast both go through it, and differ only in their `Performer`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::configure::single_settings;
use super::forecast::ExpectedSalt;
use super::going_back::{self, watcher};
use super::install::Planner;
use super::{Change, Finish, Situation, join, master_key, post_install, roles, seal, states, switch};
use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::link::Verdict;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::step::{Start, Step, Steps};
use crate::model::token::Token;
use crate::salt::sign_in::Reply;

/// Stands for the version in a forecast, which cannot ask the repository.
pub const UNKNOWN_VERSION: &str = "VERSION";

/// Carries out steps, or pretends to.
pub trait Performer {
    /// As it was at the last look.
    fn host(&self) -> &Host;

    /// Returns the output of the last action, which a forecast does not have.
    fn perform(&mut self, steps: &[Step]) -> Result<Option<String>>;

    /// Brings `host` up to date with the steps so far. A forecast has only `expected` to tell what an install leaves.
    fn look_again(&mut self, expected: Option<ExpectedSalt>) -> Result<()>;

    fn warn(&mut self, warnings: &[String]);

    /// Tells that the steps so far have stopped these daemons, which a forecast cannot see.
    fn has_stopped(&mut self, _daemons: &[Daemon]) {}

    /// Has Salt say what it makes of these daemons' configuration, where it has not said so yet.
    fn ask_salt(&mut self, _daemons: &[Daemon]) -> Result<()> {
        Ok(())
    }

    /// Tells that nothing has been changed yet, and that `change` is about to be.
    fn before_change(&mut self, _change: &Change) -> Result<()> {
        Ok(())
    }

    /// Tells that the configuration and Salt itself are in place.
    fn after_change(&mut self) -> Result<()> {
        Ok(())
    }

    /// What is left of the time that a master has to accept the minion. The first call starts the clock.
    fn time_left(&mut self, limit: Duration) -> Result<Duration> {
        Ok(limit)
    }

    /// Records that the change stays. False if the run is on its way back, and so decides nothing yet.
    fn keep_change(&mut self) -> Result<bool> {
        Ok(true)
    }

    /// The error for a minion that stands so with its masters.
    fn not_joined(&mut self, verdict: Verdict) -> anyhow::Error {
        anyhow::anyhow!("the link is {}", verdict.link.name())
    }

    /// Puts back the files that the run has changed so far.
    fn undo(&mut self) -> Result<()> {
        Ok(())
    }

    /// Is told of a failure before the steps that clean up after it, so that those run even after a signal.
    fn begin_cleaning_up(&mut self) {}

    /// Fails unless the daemons stand as the request needs them to.
    fn judge(&mut self, request: &Request, finish: &Finish) -> Result<()>;
}

pub fn install(request: &Request, scratch: &Path, performer: &mut dyn Performer) -> Result<Finish> {
    let situation = Situation::new(request, performer.host(), scratch);
    let without_salt = switch::host_without_salt(&situation)?;
    let planner = Planner::new(&situation.on(without_salt.as_ref().unwrap_or(situation.host)))?;
    Install { request, scratch, planner, without_salt, performer }.run()
}

struct Install<'a> {
    request: &'a Request,
    scratch: &'a Path,
    planner: Planner,
    /// During a switch, until the old Salt is gone: the host that the new one is planned on.
    without_salt: Option<Host>,
    performer: &'a mut dyn Performer,
}

impl Install<'_> {
    fn run(mut self) -> Result<Finish> {
        self.performer.warn(roles::warn_of_new_minion(&self.situation()).as_slice());
        self.performer.warn(seal::suggest(self.performer.host()).filter(|_| self.request.no_enable).as_slice());
        // A repository that does not work must not stay behind to break the host's own updates.
        let (version, change) = self.prepare().inspect_err(|_| self.clean_up(|performer| performer.undo()))?;
        if self.would_end_our_job(&change) {
            self.performer.perform(&watcher::run_after_job(self.performer.host(), self.request)?)?;
            return Ok(Finish { run_put_off: true, ..Finish::default() });
        }
        let is_guarded = self.needs_guard(&change);
        if is_guarded {
            self.start_watcher()?;
        }
        self.performer.before_change(&change)?;
        self.performer.perform(&change.configure)?;
        self.install_packages(&version, &change)?;
        self.performer.after_change()?;

        if let Some(token) = &self.request.join {
            self.prove(token)?;
        }
        self.performer.ask_salt(&self.daemons_concerned())?;
        self.performer.warn(&single_settings::unknown_names(&self.situation()));
        self.performer.perform(&states::open_to_the_minion(&self.situation()))?;
        self.meet_new_master()?;
        let finish = self.planner.finish(&self.situation(), &version)?;
        self.performer.warn(&finish.warnings);
        self.performer.perform(&finish.steps())?;
        if finish.restart_put_off && !is_guarded {
            self.start_watcher()?;
        }
        self.performer.judge(self.request, &finish)?;

        if !finish.restart_put_off && self.performer.keep_change()? {
            self.performer.perform(&watcher::remove(self.performer.host()))?;
        }
        self.performer.perform(&change.consume)?;
        Ok(finish)
    }

    fn would_end_our_job(&self, change: &Change) -> bool {
        change.stops_minion && self.performer.host().salt_job.is_some()
    }

    /// Whether `--or-revert` has anything to take back. A change that is carried on has its watcher already.
    fn needs_guard(&self, change: &Change) -> bool {
        let host = self.performer.host();
        let changes = change.configures_or_installs()
            || self.request.join.as_ref().is_some_and(|token| !join::has_proof(token, host))
            || (!self.request.config_only && post_install::lacks_pip_packages(&self.situation()));
        let is_carried_on =
            host.undecided_change().is_some_and(|state| state.or_revert().is_some()) && host.salt_job.is_none();
        self.request.or_revert.is_some()
            && host.has_a_state_to_save()
            && !is_carried_on
            && (changes || host.needs_restart(Daemon::Minion))
    }

    fn start_watcher(&mut self) -> Result<()> {
        self.performer.perform(&watcher::start(self.performer.host(), self.request)).map(drop)
    }

    /// The proof needs Salt's word on the id, and Salt is asked again after any new file. So where our own reading
    /// has an id, the proof is written first, and corrected if Salt disagrees.
    fn prove(&mut self, token: &Token) -> Result<()> {
        let id = |install: &Self| install.performer.host().settings(Daemon::Minion).id();
        let read_id = id(self);
        if read_id.is_some() {
            self.write_proof(token)?;
        }
        self.performer.ask_salt(&self.daemons_concerned())?;
        if read_id.is_none() || id(self) != read_id {
            self.write_proof(token)?;
        }
        Ok(())
    }

    fn write_proof(&mut self, token: &Token) -> Result<()> {
        self.performer.perform(&join::make_key(&self.situation()))?;
        self.performer.perform(&join::write_proof(&self.situation(), token)?)?;
        self.performer.look_again(None)
    }

    fn meet_new_master(&mut self) -> Result<()> {
        // A token's fingerprint needs no translating, and its first sign-in may be denied.
        if self.request.join.is_some() || master_key::sign_in(&self.situation(), Duration::ZERO).is_empty() {
            return Ok(());
        }
        let limit = self.request.acceptance_limit().map(|limit| self.performer.time_left(limit)).transpose()?;
        let output = self.performer.perform(&master_key::sign_in(&self.situation(), limit.unwrap_or_default()))?;
        // Without a reply, the restarted minion finds out for itself.
        let Some(Ok(reply)) = output.as_deref().map(Reply::parse) else { return Ok(()) };
        match master_key::trust(&self.situation(), &reply) {
            Ok(steps) => self.performer.perform(&steps).and_then(|_| self.performer.look_again(None)),
            Err(verdict) if self.request.or_revert.is_some() => Err(self.performer.not_joined(verdict)),
            Err(_) => Ok(()),
        }
    }

    fn situation(&self) -> Situation<'_> {
        Situation::new(self.request, self.performer.host(), self.scratch)
    }

    /// As `situation`, but without a Salt that is about to be switched from.
    fn situation_for_source(&self) -> Situation<'_> {
        Situation::new(self.request, self.without_salt.as_ref().unwrap_or(self.performer.host()), self.scratch)
    }

    fn prepare(&mut self) -> Result<(String, Change)> {
        let set_up = self.planner.set_up(&self.situation_for_source())?;
        let offers = self.performer.perform(&set_up.steps)?;
        self.performer.look_again(None)?;
        if self.without_salt.is_some() {
            self.without_salt = switch::host_without_salt(&self.situation())?;
            self.performer.warn(&switch::warnings(self.performer.host()));
        }
        let version = match (set_up.version, offers) {
            (Some(installed), _) => installed,
            (None, Some(offers)) => self.planner.choose(&self.situation_for_source(), &offers)?,
            (None, None) => UNKNOWN_VERSION.into(),
        };
        let mut change = self.planner.change(&self.situation_for_source(), &version)?;
        change.stops_minion |= self.without_salt.is_some() && switch::stops_minion(self.performer.host());
        change.configure.append(states::configure(&self.situation()));
        join::check(&self.situation(), &change.configure)?;
        self.performer.warn(&change.warnings);
        self.performer.warn(going_back::check_or_revert(&self.situation(), &change)?.as_slice());
        self.performer.warn(going_back::warn_of_unseen_edits(&self.situation(), &change).as_slice());
        self.performer.warn(going_back::warn_of_unguarded_job(&self.situation(), &change).as_slice());
        if !self.would_end_our_job(&change) {
            self.save_for_going_back(&version, &change)?;
            self.performer.perform(&change.prepare)?;
        }
        Ok((version, change))
    }

    fn save_for_going_back(&mut self, version: &str, change: &Change) -> Result<()> {
        let expected = self.planner.expected_salt(&self.situation_for_source(), version);
        let saving = going_back::save(&self.situation(), change, expected.as_ref());
        let obstacle = match saving.packages {
            Some(steps) if steps.is_empty() => Some("we cannot save packages with this package manager".into()),
            Some(steps) => self.performer.perform(&steps).err().map(|error| format!("{:#}", error.root_cause())),
            None => None,
        };
        if let Some(obstacle) = obstacle {
            let installed = self.performer.host().salt.as_ref().map(|salt| salt.plain_version()).unwrap_or_default();
            let message = format!(
                "the packages of the installed Salt {installed} cannot be had, so the version could not go back: {obstacle}"
            );
            if self.request.or_revert.is_some() {
                return Err(refusal(message, "use a mirror that still has that version, or leave --or-revert out"));
            }
            self.performer.warn(&[message]);
        }
        self.performer.perform(&saving.files).map(drop)
    }

    fn install_packages(&mut self, version: &str, change: &Change) -> Result<()> {
        let installs = change.install.iter().any(Step::is_shown);
        let expected = self.planner.expected_salt(&self.situation_for_source(), version).filter(|_| installs);
        if let Some(new) = expected.as_ref().filter(|_| self.without_salt.take().is_some()) {
            self.performer.perform(&switch::remove_old_salt(&self.situation(), new.salt.form))?;
        }
        // A signal that came during the install is noticed only as the next step begins, so that can fail too.
        let installed =
            self.performer.perform(&change.install).and_then(|_| self.performer.perform(&change.allow_starts));
        installed.inspect_err(|_| self.clean_up(|performer| performer.perform(&change.allow_starts).map(drop)))?;
        if change.stops_minion {
            self.performer.has_stopped(&[Daemon::Minion]);
        }
        self.performer.look_again(expected)
    }

    /// Those that were asked for, and those that the change may restart.
    fn daemons_concerned(&self) -> Vec<Daemon> {
        let is_concerned =
            |daemon: &Daemon| self.request.wants(*daemon) || self.performer.host().state(*daemon).running;
        Daemon::ALL.into_iter().filter(is_concerned).collect()
    }

    /// Runs after a failure, whose error is the one to report. It also notes the packages that the run has added,
    /// before anyone else adds more.
    fn clean_up(&mut self, first: impl FnOnce(&mut dyn Performer) -> Result<()>) {
        self.performer.begin_cleaning_up();
        let result = first(self.performer).and_then(|()| self.performer.look_again(None)).and_then(|()| {
            let mut steps = Steps::<Start>::default();
            steps.note(self.situation().new_facts([Fact::PackagesAdded(self.performer.host().uncounted_packages())]));
            self.performer.perform(&steps)
        });
        if let Err(error) = result {
            self.performer.warn(&[format!("could not tidy up: {error:#}")]);
        }
    }
}
