//! The order of an install's steps. Each stage is planned from what the one before it has brought to light.

use std::path::Path;

use anyhow::Result;

use super::planner::{Planner, SetUp};
use super::{post_install, roles, services};
use crate::base::problem::Problem;
use crate::change::{self, Recording, after_job};
use crate::configure::{single_settings, types};
use crate::daemons::control::Restarts;
use crate::daemons::new_master;
use crate::engine::forecast::UNKNOWN_VERSION;
use crate::engine::{Performer, Situation};
use crate::host::Host;
use crate::join::proof;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::plan::InstallPlan;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::step::{self, Step, Steps};
use crate::model::token::Token;
use crate::sources::switch;
use crate::states;

/// What is left once the daemons have been started.
pub struct Planned {
    pub restarts: Restarts,
    /// Why the run fails, though all its steps have succeeded.
    pub unmet: Option<Problem>,
    /// Removes the files of `-c` and `-k`, if all else succeeds.
    pub consume: Steps,
}

/// `None` if the install would end or break the Salt job that runs us, and so runs again once that job has returned.
pub fn install(request: &Request, scratch: &Path, performer: &mut dyn Performer) -> Result<Option<Planned>> {
    let situation = Situation::new(request, performer.host(), scratch);
    let without_salt = switch::host_without_salt(&situation)?;
    let planner = Planner::new(&situation.on(without_salt.as_ref().unwrap_or(situation.host)))?;
    Order { request, scratch, planner, without_salt, performer: Recording::new(request, performer) }.run()
}

struct Order<'a> {
    request: &'a Request,
    scratch: &'a Path,
    planner: Planner,
    /// During a switch, until the old Salt is gone: the host that the new one is planned on.
    without_salt: Option<Host>,
    performer: Recording<'a>,
}

impl Order<'_> {
    fn run(mut self) -> Result<Option<Planned>> {
        self.performer.warn(roles::warn_of_new_minion(&self.situation()).as_slice());
        let set_up = self.planner.set_up(&self.situation_for_source())?;
        // A state run imports more of Salt after each state, and would find that code replaced or gone.
        if set_up.version.is_none() && self.performer.host().job_runs_states {
            return self.leave_until_job_has_returned();
        }
        let (version, plan) = self.choose(set_up)?;
        if plan.stops_minion && self.performer.host().salt_job.is_some() {
            return self.leave_until_job_has_returned();
        }
        change::unread_edits::try_out(self.request, self.scratch, &mut self.performer, &plan)?;
        self.prepare(&version, &plan)?;
        self.performer.perform(&plan.configure)?;
        self.install_packages(&version, &plan)?;

        if let Some(token) = &self.request.join {
            self.prove(token)?;
        }
        self.ask_salt()?;
        types::check_once_installed(&self.situation())?;
        self.performer.warn(&single_settings::unknown_names(&self.situation()));
        self.performer.perform(&states::plan::open_to_the_minion(&self.situation()))?;
        self.meet_new_master()?;
        self.start(&version, plan.consume).map(Some)
    }

    fn leave_until_job_has_returned(mut self) -> Result<Option<Planned>> {
        self.performer.perform(&after_job::repeat(self.performer.host())?).map(|_| None)
    }

    fn situation(&self) -> Situation<'_> {
        Situation::new(self.request, self.performer.host(), self.scratch)
    }

    /// As `situation`, but without a Salt that is about to be switched from.
    fn situation_for_source(&self) -> Situation<'_> {
        Situation::new(self.request, self.without_salt.as_ref().unwrap_or(self.performer.host()), self.scratch)
    }

    /// Sets up the repository, and plans for the version that it offers.
    fn choose(&mut self, set_up: SetUp) -> Result<(String, InstallPlan)> {
        let offers = self.performer.perform(&set_up.steps)?;
        self.performer.look_again(None)?;
        if self.without_salt.is_some() {
            self.without_salt = switch::host_without_salt(&self.situation())?;
        }
        let version = match (set_up.version, offers) {
            (Some(installed), _) => installed,
            (None, Some(offers)) => self.planner.choose(&self.situation_for_source(), &offers)?,
            (None, None) => self.situation().named_release().unwrap_or(UNKNOWN_VERSION.into()),
        };
        let mut plan = self.planner.plan(&self.situation_for_source(), &version)?;
        plan.stops_minion |= self.without_salt.is_some() && switch::stops_minion(self.performer.host());
        let configured = self.performer.host().after(step::actions(&plan.configure));
        plan.configure.append(states::plan::copy_trees(&self.situation().on(&configured))?);
        proof::check(&self.situation(), &plan.configure)?;
        self.performer.warn(&plan.warnings);
        self.performer.warn(change::guard::check(&self.situation(), &plan)?.as_slice());
        Ok((version, plan))
    }

    fn prepare(&mut self, version: &str, plan: &InstallPlan) -> Result<()> {
        let expected = self.planner.expected_salt(&self.situation_for_source(), version);
        let adds_to_python = post_install::lacks_pip_packages(&self.situation());
        change::snapshot::take(
            self.request,
            self.scratch,
            &mut self.performer,
            plan,
            expected.as_ref(),
            adds_to_python,
        )?;
        self.performer.perform(&plan.prepare).map(drop)
    }

    fn install_packages(&mut self, version: &str, plan: &InstallPlan) -> Result<()> {
        let installs = plan.install.iter().any(Step::is_shown);
        let expected = if installs { self.planner.expected_salt(&self.situation_for_source(), version) } else { None };
        if let Some(new) = &expected
            && self.without_salt.take().is_some()
        {
            self.performer.perform(&switch::remove_old_salt(&self.situation(), new.salt.form))?;
        }
        self.performer.perform(&plan.install)?;
        self.performer.look_again(expected)
    }

    /// About the daemons that were asked for, and those that the change may restart.
    fn ask_salt(&mut self) -> Result<()> {
        let is_concerned =
            |daemon: &Daemon| self.request.wants(*daemon) || self.performer.host().state(*daemon).running;
        let daemons = Daemon::ALL.into_iter().filter(is_concerned).collect();
        self.performer.perform(&step::unshown([Action::AskSalt(daemons)])).map(drop)
    }

    /// The proof needs Salt's word on the id, and Salt is asked again after any new file. So where our own reading
    /// has an id, the proof is written first, and corrected if Salt disagrees.
    fn prove(&mut self, token: &Token) -> Result<()> {
        let id = |order: &Self| order.performer.host().settings(Daemon::Minion).id();
        let read_id = id(self);
        if read_id.is_some() {
            self.write_proof(token)?;
        }
        self.ask_salt()?;
        if read_id.is_none() || id(self) != read_id {
            self.write_proof(token)?;
        }
        Ok(())
    }

    fn write_proof(&mut self, token: &Token) -> Result<()> {
        self.performer.perform(&proof::make_key(&self.situation()))?;
        self.performer.perform(&proof::write_proof(&self.situation(), token)?)?;
        self.performer.look_again(None)
    }

    fn meet_new_master(&mut self) -> Result<()> {
        match self.request.finger_to_translate() {
            Some(finger) if !self.request.no_start => {
                new_master::meet(&mut self.performer, finger, self.request.guard, self.scratch)
            }
            _ => Ok(()),
        }
    }

    /// What needs the users and services that packages have added, and then the daemons themselves.
    fn start(&mut self, version: &str, consume: Steps) -> Result<Planned> {
        let situation = self.situation();
        let mut rest = InstallPlan::default();
        self.planner.verify_installed(&situation, version, &mut rest)?;
        post_install::plan(&situation, &mut rest.install)?;
        let host = situation.host.after(step::actions(&rest.install));
        let mut services = services::plan(&situation.on(&host), &situation.host.uncounted_packages())?;
        if host.receipt.packages_before.is_some() {
            services.set_up.note([Fact::PackagesAdded(host.uncounted_packages())]);
        }

        self.performer.warn(&[rest.warnings, services.warnings].concat());
        self.performer.perform(&[&rest.install[..], &services.set_up].concat())?;
        self.performer.before(&services.restarts)?;
        self.performer.perform(&services.start)?;
        Ok(Planned { restarts: services.restarts, unmet: services.unmet, consume })
    }
}
