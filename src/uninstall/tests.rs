//! What an uninstall decides on hosts with a history. The files here are planned ones, so nothing is read or run.

use std::path::Path;

use super::plan::Removal;
use crate::base::checksum::sha256;
use crate::engine::forecast::Forecast;
use crate::host::{Host, System};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::places::ONEDIR;
use crate::model::receipt::{Fact, Unpackaged};
use crate::model::salt::Salt;
use crate::model::service::State;
use crate::model::source::InstalledForm;
use crate::model::step;
use crate::packages::Installed;
use crate::packages::ownership::Database;

const SOURCE: &str = "/etc/apt/sources.list.d/salt.sources";
const KEY: &str = "/etc/apt/keyrings/salt-archive-keyring.pgp";
const UNIT: &str = "/etc/systemd/system/salt-minion.service";
const MARK: &str = "/opt/saltstack/salt/.minion-bootstrap";

fn running() -> State {
    State { defined: true, enabled: true, running: true, ..State::default() }
}

/// A Debian host, with what `dpkg.sh` would print on it.
struct Story {
    host: Host,
    records: String,
}

impl Story {
    fn new() -> Self {
        let system = System::described_by("ID=debian").unwrap();
        let mut host = Host::bare(system.clone(), Layout::new(system.distro, None, None));
        host.receipt.installed_by_us = true;
        host.receipt.originals.extend(["/etc/salt", ONEDIR].map(|folder| (folder.into(), None)));
        host.states.insert(Daemon::Minion, running());
        let mut story = Self { host, records: String::new() };
        story.put("/var/lib/minion-bootstrap/receipt.json", "{}");
        story.put("/opt/saltstack/salt/salt-call", "");
        story
    }

    /// A run that has installed a minion and `hello`, and has yet to count its packages.
    fn begun() -> Self {
        let mut story = Self::new();
        let named = ["salt-common", "salt-minion", "hello"].map(String::from).into();
        story.host.receipt.note(&Fact::InstallingPackages { named, before: [].into() });
        story.we_write(KEY, "key");
        story.we_write(SOURCE, "URIs: https://packages.broadcom.com/artifactory/saltproject-deb\n");
        for (name, needs) in [("salt-common", ""), ("tools", ""), ("salt-minion", "salt-common, tools"), ("hello", "")]
        {
            story.install(name, needs);
        }
        story
    }

    fn with_packages() -> Self {
        let mut story = Self::begun();
        let claims = story.host.claims(&Database::Dpkg.parse(&story.records), false);
        claims.facts.iter().for_each(|fact| story.host.receipt.note(fact));
        story
    }

    fn with_archive() -> Self {
        let mut story = Self::new();
        let salt =
            Unpackaged { form: InstalledForm::Tarball, home: ONEDIR.into(), version: "3008.2".into(), python: None };
        story.host.receipt.unpackaged = Some(salt);
        story.we_write(MARK, "ours");
        story.we_write(UNIT, "ExecStart=/usr/bin/salt-minion\n");
        story
    }

    fn put(&mut self, path: &str, text: &str) {
        self.host.disk = self.host.disk.after(&[Action::write_untracked(path, text, Access::Everyone)]);
    }

    fn we_write(&mut self, path: &str, text: &str) {
        self.put(path, text);
        self.host.receipt.originals.insert(path.into(), None);
        self.host.receipt.written.insert(path.into(), sha256(text.as_bytes()));
    }

    fn install(&mut self, name: &str, needs: &str) {
        let time = format!("2030-01-01 10:00:{:02}", self.records.lines().count());
        self.records += &format!("package\t{name}\t\t,{needs}\n{time} install {name}:amd64 <none> 1\n");
        self.host.packages.insert(name.into(), Installed { version: "3008.2".into(), complete: true, held: false });
    }

    /// The warnings and then the steps, each as a whole line.
    fn uninstall(&mut self, purge: bool) -> Vec<String> {
        self.host.salt = Salt::find(&self.host);
        let uninstall = Removal::with_records(&self.host, &Database::Dpkg.parse(&self.records), purge, false);
        let forecast = Forecast::of(&self.host, |performer| uninstall.run(performer)).unwrap();
        self.host.receipt = self.host.after(step::actions(&forecast.steps)).receipt;
        forecast.warnings.into_iter().chain(forecast.steps.into_iter().map(|step| step.summary)).collect()
    }

    #[track_caller]
    fn assert_purge(&mut self, has: &[&str], lacks: &[&str]) {
        let lines = self.uninstall(true);
        for words in has {
            assert!(lines.iter().any(|line| line.starts_with(words)), "no {words:?} in {lines:#?}");
        }
        for words in lacks {
            assert!(!lines.iter().any(|line| line.starts_with(words)), "{words:?} in {lines:#?}");
        }
    }
}

const ALL_GOES: [&str; 4] = [
    "remove salt-common and salt-minion",
    "remove hello and tools",
    "remove /etc/salt",
    "remove /etc/apt/sources.list.d",
];

#[test]
fn packages_that_were_upgraded_or_whose_log_is_gone_are_still_ours() {
    let mut upgraded = Story::with_packages();
    upgraded.host.packages.values_mut().for_each(|package| package.version = "3009.1".into());
    upgraded.assert_purge(&ALL_GOES, &[]);

    let mut without_log = Story::with_packages();
    without_log.records.clear();
    without_log.assert_purge(&ALL_GOES, &[]);

    let mut old_receipt = Story::with_packages();
    old_receipt.host.receipt.arrivals.clear();
    old_receipt.host.receipt.written.clear();
    old_receipt.host.receipt.ok = Some(true);
    old_receipt.assert_purge(&ALL_GOES, &[]);
}

#[test]
fn a_package_that_was_installed_anew_stays_with_what_it_needs() {
    let mut story = Story::with_packages();
    story.install("salt-minion", "salt-common, tools");
    story.assert_purge(
        &[
            "salt-minion stays: someone else has installed it",
            "salt-common and tools stay: salt-minion needs",
            "remove hello",
        ],
        &["stop", "remove salt", "remove /etc", "remove /opt"],
    );
}

#[test]
fn what_is_back_after_our_uninstall_stays_even_where_no_log_tells() {
    let mut story = Story::with_packages();
    story.uninstall(false);
    story.records.clear();
    story.assert_purge(
        &["hello, salt-common, salt-minion and tools stay"],
        &["stop", "remove salt", "remove /etc/salt"],
    );
}

#[test]
fn a_master_or_another_package_that_needs_salt_keeps_what_it_needs() {
    let mut master = Story::with_packages();
    master.install("salt-master", "salt-common");
    master.host.states.insert(Daemon::Master, running());
    master.assert_purge(
        &["salt-common stays: salt-master needs it", "stop salt-minion", "remove salt-minion", "/etc/salt and"],
        &["stop salt-master", "remove /etc", "remove /opt"],
    );

    let mut formula = Story::with_packages();
    formula.install("formula", "puppet | salt-minion (>= 3006)");
    formula.assert_purge(
        &["salt-minion stays: formula needs it", "remove hello"],
        &["stop", "remove salt", "remove /etc"],
    );

    let mut has_a_choice = Story::with_packages();
    has_a_choice.install("formula", "puppet | salt-minion (>= 3006)");
    has_a_choice.install("puppet", "");
    has_a_choice.assert_purge(&ALL_GOES, &[]);
}

#[test]
fn the_key_of_a_master_that_came_and_went_stays() {
    let mut story = Story::with_packages();
    story.put("/etc/salt/pki/master/master.pem", "theirs");
    story.assert_purge(&["remove salt-common and salt-minion", "/etc/salt and"], &["remove /etc/salt"]);
}

#[test]
fn what_others_installed_after_a_killed_run_is_not_counted() {
    let mut story = Story::begun();
    story.install("editor", "library");
    story.install("library", "");
    story.assert_purge(&[&ALL_GOES[..], &["editor and library stay"]].concat(), &[]);
}

#[test]
fn a_rewritten_source_stays_with_its_key() {
    for has_digests in [true, false] {
        let mut story = Story::with_packages();
        story.host.receipt.ok = Some(true);
        story.host.receipt.written.retain(|_, _| has_digests);
        story.put(SOURCE, "URIs: https://mirror.example.com/salt\n");
        story.assert_purge(&[&format!("{SOURCE} has been edited"), "remove /etc/salt"], &["remove /etc/apt"]);
    }
}

#[test]
fn a_source_that_we_set_aside_is_not_put_over_a_new_one_and_its_copy_outlasts_a_purge() {
    let (list, copy) = ("/etc/apt/sources.list.d/salt.list", "/var/lib/minion-bootstrap/kept/1/salt.list");
    let mut story = Story::with_packages();
    story.put(copy, "deb https://repo.saltproject.io/py3 stable main\n");
    story.host.receipt.originals.insert(list.into(), Some(copy.into()));
    story.put(list, "deb https://mirror.example.com/salt stable main\n");
    let removes = |story: &Story, path: &str| {
        let uninstall = Removal::with_records(&story.host, &Database::Dpkg.parse(&story.records), true, false);
        let steps = Forecast::of(&story.host, |performer| uninstall.run(performer)).unwrap().steps;
        step::actions(&steps).any(|action| matches!(action, Action::Remove(gone) if Path::new(path).starts_with(gone)))
    };
    assert!(!removes(&story, copy) && removes(&story, "/var/lib/minion-bootstrap/receipt.json"));
    story.assert_purge(&[&format!("{list} has been edited"), "our copies"], &["put back"]);
}

#[test]
fn a_path_whose_copy_is_gone_is_named_and_only_what_is_ours_there_goes() {
    let mut story = Story::with_archive();
    for path in ["/etc/salt", ONEDIR] {
        story.host.receipt.originals.insert(path.into(), Some(format!("/gone{path}").into()));
    }
    story.assert_purge(
        &["/etc/salt cannot be put back", "remove /opt/saltstack/salt"],
        &["put back", "remove /etc/salt"],
    );
}

#[test]
fn anothers_tree_in_the_place_of_ours_stays_and_runs_on() {
    let mut replaced = Story::with_archive();
    replaced.host.disk = replaced.host.disk.after(&[Action::Remove(MARK.into())]);
    let mut unpacked_over = Story::with_archive();
    for name in ["salt/__init__.py", "salt-3008.2.dist-info/RECORD", "salt-3009.1.dist-info/RECORD"] {
        unpacked_over.put(&format!("{ONEDIR}/lib/python3.11/site-packages/{name}"), "");
    }
    let mut after_our_packages = Story::with_packages();
    after_our_packages.host.packages.clear();
    for mut story in [replaced, unpacked_over, after_our_packages] {
        story.assert_purge(&["/opt/saltstack/salt stays"], &["stop", "remove /opt", "remove /etc/s"]);
    }
}

#[test]
fn an_edited_unit_stays_and_its_daemon_stops_only_if_it_runs_our_salt() {
    let (edited, removed) = (format!("{UNIT} has been edited"), format!("remove {UNIT}"));
    Story::with_archive().assert_purge(&["stop salt-minion", &removed, "remove /etc/salt"], &[&edited]);

    let mut tuned = Story::with_archive();
    tuned.put(UNIT, "ExecStart=/usr/bin/salt-minion\nNice=5\n");
    tuned.assert_purge(&["stop salt-minion", &edited, "remove /opt/saltstack/salt"], &[&removed]);

    let mut theirs = Story::with_archive();
    theirs.put(UNIT, "ExecStart=/srv/usr/bin/salt-minion\n");
    theirs.assert_purge(&["salt-minion is left as it is", "remove /opt/saltstack/salt"], &["stop", "remove /etc"]);
}

#[test]
fn a_master_that_someone_has_set_up_on_our_archive_keeps_it() {
    let mut story = Story::with_archive();
    story.host.states.insert(Daemon::Master, running());
    story.assert_purge(
        &[
            "stop salt-minion",
            &format!("remove {UNIT}"),
            "/opt/saltstack/salt stays: someone else has set up salt-master",
        ],
        &["stop salt-master", "remove /opt", "remove /etc/salt"],
    );
}

#[test]
fn a_package_on_hold_stays_with_what_it_needs() {
    let mut story = Story::with_packages();
    story.records += "hold\tsalt-minion\n";
    story.assert_purge(
        &["salt-minion stays: someone has put it on hold", "remove hello"],
        &["remove salt-", "remove /etc/salt"],
    );
}

#[test]
fn a_package_that_came_after_a_killed_archive_keeps_its_files() {
    let mut story = Story::new();
    story.host.receipt.installed_by_us = false;
    story.install("salt-common", "");
    story.assert_purge(&["Salt was here before"], &["remove /opt", "remove Salt's files from /opt"]);
}

#[test]
fn a_token_store_from_a_backup_is_not_put_back_and_our_copies_of_it_go() {
    let (store, copy) =
        ("/var/lib/minion-bootstrap-tokens", "/var/lib/minion-bootstrap/kept/1/var/lib/minion-bootstrap-tokens");
    let mut story = Story::with_packages();
    story.put(&format!("{store}/tokens/a.json"), "revoked");
    story.put(&format!("{copy}/tokens/a.json"), "secret");
    story.host.receipt.originals.insert(store.into(), Some(copy.into()));
    story.host.salt = Salt::find(&story.host);

    let uninstall = Removal::with_records(&story.host, &Database::Dpkg.parse(&story.records), false, false);
    let steps = Forecast::of(&story.host, |performer| uninstall.run(performer)).unwrap().steps;

    let after = story.host.after(step::actions(&steps));
    assert!(!after.disk.exists(store) && !after.disk.exists(copy));
    assert!(!after.receipt.originals.contains_key(Path::new(store)));
    assert!(!steps.iter().any(|step| step.summary.starts_with("put back")));
}
