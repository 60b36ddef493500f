//! The order in which the configuration is put together.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::advice;
use super::draft::{DEFAULT_MASTER, Draft};
use crate::daemons::access::Operators;
use crate::engine::Situation;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::plan::InstallPlan;
use crate::model::receipt::Fact;
use crate::model::source::InstalledForm;
use crate::model::step::{Phase, Steps};

/// `form` is how Salt will be installed; `None` with `-C`.
pub fn plan(situation: &Situation, form: Option<InstalledForm>, plan: &mut InstallPlan) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let form_in_force = form.or(host.salt.as_ref().map(|salt| salt.form));
    let mut draft = Draft {
        situation,
        unpackaged: form_in_force.is_some_and(|form| form != InstalledForm::Packages),
        disk: host.disk.clone(),
        steps: Steps::new(Phase::Configure),
        changed: BTreeSet::new(),
        consumed: Vec::new(),
        origins: BTreeMap::new(),
        blocked: BTreeMap::new(),
        operators: Operators::of(host),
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
    draft.check_types()?;
    draft.check_services_read_our_folder(form_in_force == Some(InstalledForm::Packages))?;
    draft.name_unread_drop_ins();
    draft.check_in_force()?;
    draft.check_no_secret_is_opened()?;
    draft.check_older_minions()?;
    // Last, since the configuration says where keys go.
    if request.new_key && !draft.has_replaced_key() {
        draft.set_aside_own_key()?;
    }
    draft.set_aside_empty_keys()?;
    draft.place_given_keys()?;
    draft.forget_contradicted_master()?;
    draft.check_fit_for_an_image()?;
    draft.check_writes_stay_in_bounds()?;

    plan.warnings.append(&mut draft.warnings);
    plan.warnings.extend(advice::on(situation, &draft.disk, form_in_force)?);
    if !draft.steps.is_empty() || form.is_some() {
        plan.configure.append(close_root(situation, !draft.steps.is_empty()));
        // So that `uninstall --purge` can also take what the packages and the daemons will put there.
        let folder = host.disk.behind_link(&host.layout.config);
        match (&host.salt, host.disk.exists(&folder)) {
            (None, true) => plan
                .configure
                .add(format!("keep a copy of {}", folder.display()), situation.host.pending([Action::Track(folder)])),
            (None, false) => plan.configure.note(situation.host.new_facts([Fact::WasAbsent(folder)])),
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
        plan.configure.note(situation.host.new_facts([situation.host.restarts_owed(&owed)]));
    }
    plan.configure.append(draft.steps);
    if !request.keep_inputs && !draft.consumed.is_empty() {
        let removals: Vec<Action> = draft.consumed.iter().cloned().map(Action::Remove).collect();
        let actions =
            situation.host.pending([Action::Note(Fact::Consumed(draft.consumed))]).into_iter().chain(removals);
        plan.consume.add_optional("remove the given files, now that they are in place", actions);
    }
    Ok(())
}

/// Comes before any file is written there. An installer also sets aside a configuration that has another owner.
fn close_root(situation: &Situation, configures: bool) -> Steps {
    let (Situation { request, host, .. }, mut steps) = (situation, Steps::new(Phase::Configure));
    let may_install = request.installs() && situation.version_to_keep().is_none();
    if let Some(root) = host.layout.private_root().filter(|_| configures || may_install) {
        steps.note(situation.host.new_facts((!host.disk.exists(root)).then(|| Fact::WasAbsent(root.into()))));
        let folders = [root, &host.layout.config].map(|folder| Action::MakePrivate(folder.into()));
        steps.add(format!("close {} to other users", root.display()), folders);
    }
    steps
}
