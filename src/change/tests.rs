//! What a rollback decides. The files here are planned ones, so nothing is read or run.

use std::path::PathBuf;

use anyhow::Result;

use super::revert::Revert;
use super::rollback;
use super::target::RollbackPlan;
use crate::engine;
use crate::engine::forecast::Forecast;
use crate::host::{Host, System};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::change::Change;
use crate::model::change_state::{Event, Reason};
use crate::model::daemon::Daemon;
use crate::model::guard::Orders;
use crate::model::layout::Layout;
use crate::model::places::ONEDIR;
use crate::model::process::Process;
use crate::model::receipt::{Fact, Unpackaged};
use crate::model::salt::Salt;
use crate::model::service::State;
use crate::model::snapshot::Role;
use crate::model::source::InstalledForm;
use crate::packages::Installed;

const CONFIG: &str = "/etc/salt/minion";
const KEY: &str = "/etc/salt/pki/minion/minion.pem";

fn running() -> State {
    State { defined: true, enabled: true, running: true, ..State::default() }
}

/// A Debian minion, and a change to it that is under way.
struct Story {
    host: Host,
    state: Change,
}

impl Story {
    fn begun() -> Self {
        let system = System::described_by("ID=debian").unwrap();
        let mut host = Host::bare(system.clone(), Layout::new(system.distro, None, None));
        host.states.insert(Daemon::Minion, running());
        host.processes.insert(Daemon::Minion, Process { id: -1, start_time: 1 });
        let mut change = Self { state: host.new_change(Orders::default()), host };
        change.installs("3007.1", &["salt-common", "salt-minion"]);
        change.state = change.host.new_change(Orders::default());
        change.state.before.affected.insert(Daemon::Minion);
        change
    }

    fn installs(&mut self, version: &str, packages: &[&str]) {
        let names = self.host.system.distro.vendor_packages.as_ref();
        self.host.salt =
            Some(Salt { form: InstalledForm::Packages, version: version.into(), home: Some(ONEDIR.into()), names });
        let installed = Installed { version: version.into(), complete: true, held: false };
        self.host.packages.extend(packages.iter().map(|name| (name.to_string(), installed.clone())));
    }

    fn put(&mut self, path: impl Into<PathBuf>, text: &str) {
        self.host.disk = self.host.disk.after(&[Action::write_untracked(path, text, Access::Owner)]);
    }

    fn replaces(&mut self, path: &str, old: Option<&str>, new: &str) {
        let copy = old.map(|old| (PathBuf::from(format!("/saved{path}")), old));
        copy.iter().for_each(|(copy, old)| self.put(copy, old));
        self.state.before.files.insert(path.into(), copy.map(|(copy, _)| copy));
        self.put(path, new);
    }

    fn restarts(&mut self) {
        self.host.processes.insert(Daemon::Minion, Process { id: -2, start_time: 2 });
    }

    fn is_kept(&mut self) {
        self.state.advance(Event::Staged(self.host.after_change(&self.state)), self.state.time).unwrap();
    }

    /// The steps, and then the warnings.
    fn rollback(&self, reason: Reason) -> Result<(Vec<String>, String)> {
        let host = Host { last_change: Some(self.state.clone()), ..self.host.clone() };
        let forecast = match reason {
            Reason::Asked => engine::plan(&Revert { id: None }, &host, "/scratch".as_ref())?,
            _ => Forecast::of(&host, |forecast| {
                rollback::foresee(forecast, &RollbackPlan::of(&self.state, reason, &host))
            })?,
        };
        let shown = forecast.steps.into_iter().filter(|step| step.is_shown() && !step.summary.starts_with("give each"));
        Ok((shown.map(|step| step.summary).collect(), forecast.warnings.join("\n")))
    }
}

#[test]
fn a_minion_is_restarted_only_if_it_has_seen_the_change() {
    let mut change = Story::begun();
    change.replaces(CONFIG, Some("a: 1"), "a: 2");
    assert_eq!(change.rollback(Reason::Crash).unwrap().0, ["put back /etc/salt/minion"]);

    change.restarts();
    assert_eq!(change.rollback(Reason::Crash).unwrap().0, ["put back /etc/salt/minion", "restart salt-minion"]);

    change.host.processes.clear();
    change.host.states.insert(Daemon::Minion, State { running: false, ..running() });
    assert_eq!(change.rollback(Reason::Crash).unwrap().0, ["put back /etc/salt/minion", "start salt-minion"]);
}

#[test]
fn a_replaced_key_returns_only_on_request_and_then_with_a_warning() {
    let mut change = Story::begun();
    change.replaces(KEY, Some("old"), "new");
    change.replaces("/etc/salt/pki/minion/minion.pub", Some("old"), "new");

    let (steps, warnings) = change.rollback(Reason::Crash).unwrap();
    assert!(steps.is_empty() && warnings.contains("stays: the one that it replaced may have leaked"), "{steps:?}");
    for reason in [Reason::Guard, Reason::Asked] {
        let (steps, warnings) = change.rollback(reason).unwrap();
        assert!(steps.len() == 2 && warnings.contains("if it has leaked"), "{steps:?}");
    }
}

#[test]
fn revert_leaves_a_file_or_a_version_that_someone_has_changed_since() {
    let mut change = Story::begun();
    change.replaces(CONFIG, Some("a: 1"), "a: 2");
    change.replaces("/etc/salt/minion.d/new.conf", None, "b: 1");
    change.installs("3008.1", &["salt-common", "salt-minion"]);
    change.is_kept();
    change.put(CONFIG, "a: 3");
    change.installs("3008.2", &["salt-common", "salt-minion"]);

    let (steps, warnings) = change.rollback(Reason::Asked).unwrap();

    assert_eq!(steps, ["remove /etc/salt/minion.d/new.conf"]);
    assert!(
        warnings.contains("/etc/salt/minion has been edited") && warnings.contains("3007.1 is not put back"),
        "{warnings}"
    );
}

#[test]
fn a_version_goes_back_from_its_saved_packages_and_an_added_role_goes() {
    let mut change = Story::begun();
    change.installs("3008.2", &["salt-common", "salt-minion", "salt-master"]);
    change.host.states.insert(Daemon::Master, running());
    assert!(change.rollback(Reason::Asked).unwrap_err().to_string().contains("Salt 3007.1 were not saved"));
    assert!(change.rollback(Reason::Crash).unwrap().1.contains("Salt 3007.1 were not saved"));

    change.state.before.package_files = Some("/saved/packages".into());
    change.put("/saved/packages/salt.deb", "");

    let expected =
        ["stop salt-master", "disable salt-master at boot", "remove salt-master", "install Salt 3007.1 again"];
    assert_eq!(change.rollback(Reason::Crash).unwrap().0, expected);
}

#[test]
fn revert_of_a_version_undoes_its_own_choice_about_boot_and_no_later_one() {
    let enables = |left_enabled| {
        let mut change = Story::begun();
        change.installs("3008.2", &["salt-common", "salt-minion"]);
        change.state.before.package_files = Some("/saved/packages".into());
        change.put("/saved/packages/salt.deb", "");
        change.host.states.insert(Daemon::Minion, State { enabled: left_enabled, ..running() });
        change.is_kept();
        change.host.states.insert(Daemon::Minion, State { enabled: false, ..running() });
        change.rollback(Reason::Asked).unwrap().0.contains(&"enable salt-minion at boot".into())
    };
    assert!(enables(false) && !enables(true));
}

#[test]
fn a_file_within_a_tree_goes_back_with_the_tree_alone() {
    let mut change = Story::begun();
    change.state.before.trees.insert("/opt/added".into(), None);
    change.replaces("/opt/added/salt-call", None, "ours");

    let expected = ["put back Salt's own files", "have the init system read its services again"];
    assert_eq!(change.rollback(Reason::Crash).unwrap().0, expected);
}

#[test]
fn a_crash_also_takes_back_an_earlier_change_that_the_minion_had_not_seen() {
    let mut change = Story::begun();
    change.replaces(CONFIG, Some("a: 1"), "a: 2");
    change.is_kept();
    change.host.receipt.note(&Fact::RestartDeferred(Daemon::Minion, -1));
    change.host.last_change = Some(change.state.clone());
    change.state = change.host.new_change(Orders::default());
    change.replaces("/etc/salt/grains", None, "b: 1");

    assert_eq!(change.rollback(Reason::Crash).unwrap().0, ["remove /etc/salt/grains", "put back /etc/salt/minion"]);
    assert_eq!(change.rollback(Reason::Asked).unwrap().0[0], "remove /etc/salt/grains");
    assert!(!change.rollback(Reason::Asked).unwrap().0.contains(&"put back /etc/salt/minion".into()));

    change.restarts();
    assert!(change.host.new_change(Orders::default()).earlier.is_none());
}

#[test]
fn a_minion_that_the_change_started_is_stopped_again_unless_the_change_was_kept() {
    let mut change = Story::begun();
    change.state.before.roles.insert(Daemon::Minion, Role { running: false, enabled: true, process: None });
    change.replaces(CONFIG, Some("a: 1"), "a: 2");
    assert_eq!(change.rollback(Reason::Guard).unwrap().0, ["stop salt-minion", "put back /etc/salt/minion"]);

    change.is_kept();
    assert_eq!(change.rollback(Reason::Asked).unwrap().0, ["put back /etc/salt/minion", "restart salt-minion"]);
}

#[test]
fn a_host_that_was_sealed_is_sealed_again_but_not_from_a_job() {
    let mut change = Story::begun();
    change.state.before.roles.insert(Daemon::Minion, Role { running: false, enabled: false, process: None });
    change.replaces(KEY, None, "new");
    change.is_kept();
    let expected = ["stop salt-minion", &format!("remove {KEY}"), "disable salt-minion at boot"];
    assert_eq!(change.rollback(Reason::Asked).unwrap().0, expected);

    change.host.salt_job = Some(-5);
    assert!(change.rollback(Reason::Asked).unwrap_err().to_string().contains("was sealed"));
}

#[test]
fn a_minion_is_stopped_before_it_gets_its_old_key() {
    let mut change = Story::begun();
    change.replaces(KEY, Some("old"), "new");
    change.restarts();
    let expected = ["stop salt-minion", &format!("put back {KEY}"), "start salt-minion"];
    assert_eq!(change.rollback(Reason::Guard).unwrap().0, expected);
}

#[test]
fn packages_whose_folder_is_cleared_are_installed_again_if_an_earlier_try_was_cut_off() {
    let mut change = Story::begun();
    change.state.before.trees.insert(ONEDIR.into(), None);
    change.state.before.package_files = Some("/saved/packages".into());
    change.put(format!("{ONEDIR}/salt-call"), "");
    assert!(change.rollback(Reason::Crash).unwrap().0.is_empty());

    change.host.receipt.unfinished = true;
    let steps = change.rollback(Reason::Crash).unwrap().0;
    assert_eq!(steps[1..3], ["put back Salt's own files", "install Salt 3007.1 again"]);
}

#[test]
fn packages_that_lie_on_top_of_another_source_are_installed_again() {
    let mut change = Story::begun();
    change.state.before.trees.insert(ONEDIR.into(), None);
    change.state.before.package_files = Some("/saved/packages".into());
    change.put(format!("{ONEDIR}/salt-call"), "");
    let archive =
        Unpackaged { form: InstalledForm::Tarball, version: "3008.2".into(), home: ONEDIR.into(), python: None };
    change.host.receipt.note(&Fact::InstallFinished(Some(archive)));

    let steps = change.rollback(Reason::Guard).unwrap().0;
    assert!(steps.contains(&"install Salt 3007.1 again".into()), "{steps:?}");
}

#[test]
fn what_salt_pip_has_added_since_the_change_is_copied_before_it_goes() {
    let (mut change, extras) = (Story::begun(), format!("{ONEDIR}/extras-3.11"));
    change.state.before.trees.insert(extras.clone().into(), Some("/saved/extras".into()));
    change.put("/saved/extras/old.py", "");
    change.put(format!("{extras}/old.py"), "");
    change.is_kept();
    assert_eq!(change.rollback(Reason::Asked).unwrap(), (Vec::new(), String::new()));

    change.put(format!("{extras}/new.py"), "");
    let (steps, warnings) = change.rollback(Reason::Asked).unwrap();
    assert_eq!(steps[0], format!("keep a copy of {extras}"));
    assert!(warnings.ends_with("/kept/salt-pip-1/extras-3.11"), "{warnings}");
}
