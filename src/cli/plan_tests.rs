//! Tests of whole plans, on every family in `distros/`.

mod stories;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

use super::flags::{Cli, Task as Command};
use super::request::{of_install, of_upgrade};
use crate::base::problem::Problem;
use crate::engine::forecast::{Forecast, UNKNOWN_VERSION};
use crate::engine::{self, Task};
use crate::engine::{Performer, Situation};
use crate::host::{Host, System};
use crate::install::Install;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::distro::{self, Distro};
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::service::State;
use crate::model::step::Phase;
use crate::model::step::{self, Step};
use crate::model::version::Wanted;
use crate::packages::Installed;
use crate::report::{Report, Style};
use crate::services;
use crate::sources;
use crate::uninstall::Uninstall;

const SCRATCH: &str = "/scratch";

fn host(os_release: &str) -> Host {
    let system = System::described_by(&format!("ARCHITECTURE=x86-64\n{os_release}")).unwrap();
    let layout = Layout::new(system.distro, None, None);
    Host::bare(system, layout)
}

fn host_of(distro: &Distro) -> Host {
    host(&format!("ID={}", distro.ids[0]))
}

fn parse(line: &str) -> Result<Cli> {
    Ok(Cli::try_parse_from(["minion-bootstrap"].into_iter().chain(line.split_whitespace()))?)
}

/// `line` is an install or an `upgrade`.
fn request(host: &Host, line: &str) -> Result<Request> {
    let (cli, report) = (parse(line)?, &mut Report::new(Style::default()));
    match cli.task {
        Some(Command::Upgrade(flags)) => of_upgrade(*flags, &cli.common, host, report),
        _ => of_install(cli.install, &cli.common, || Ok(host.clone()), report),
    }
}

fn foresee(host: &Host, task: &impl Task) -> Result<Forecast> {
    engine::plan(task, host, Path::new(SCRATCH))
}

fn forecast(host: &Host, line: &str) -> Result<Forecast> {
    foresee(host, &Install(&request(host, line)?))
}

fn plan(host: &Host, line: &str) -> Result<Vec<Step>> {
    Ok(forecast(host, line)?.steps)
}

/// The host once `line` has installed `version` and started the minion.
fn installed_by(host: &Host, line: &str, version: &str) -> Host {
    let mut forecast = forecast(host, line).unwrap();
    forecast.look_again(None).unwrap();
    let mut host = Host { own_copy_is_current: true, ..forecast.host().clone() };
    host.salt.as_mut().unwrap().version = version.into();
    host.packages
        .values_mut()
        .for_each(|package| *package = Installed { version: version.into(), complete: true, held: true });
    host.states.insert(Daemon::Minion, State { defined: true, enabled: true, running: true, ..State::default() });
    host
}

/// Every command, and then every file that is written.
fn in_full(steps: &[Step]) -> String {
    let files = step::actions(steps).filter_map(|action| match action {
        Action::Write(file) | Action::WriteUntracked(file) => Some(format!(
            "\n==> {} <==\n{}",
            file.path.display(),
            String::from_utf8_lossy(&crate::os::input::bytes_of(&file.contents).unwrap())
        )),
        _ => None,
    });
    step::render(steps, true) + &files.collect::<String>()
}

/// An install of a minion, and its removal.
fn there_and_back(host: &Host) -> String {
    let more = if host.system.manager.is_some() { "-U -p htop" } else { "--pip-package six" };
    let line = &format!("-A salt.example.com -i web1 {more} stable 3008");
    let steps = plan(host, line).unwrap();
    let mut after = installed_by(host, line, UNKNOWN_VERSION);
    if host.system.manager.is_some() {
        after
            .packages
            .insert("htop".into(), Installed { version: UNKNOWN_VERSION.into(), complete: true, held: false });
        after.receipt.packages.insert("htop".into());
    }
    let back = foresee(&after, &Uninstall::from_options("")).unwrap().steps;
    format!("# {line}\n{}\n# uninstall\n{}", in_full(&steps), step::render(&back, true))
}

/// Snapshots are named by their subject alone, in `snapshots/`.
#[track_caller]
fn assert_as_reviewed(name: &str, plan: String) {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, { insta::assert_snapshot!(name, plan) });
}

#[test]
fn later_runs_are_as_reviewed() {
    let cases = [
        ("upgrade-debian", "ID=debian", "stable 3007", "stable 3008"),
        ("upgrade-fedora", "ID=fedora", "stable 3007", "stable 3008"),
        ("upgrade-tarball", "ID=debian", "tarball 3007", "tarball 3008"),
        ("upgrade-windows", "ID=windows", "stable 3007", "stable 3008"),
        ("upgrade-windows-tarball", "ID=windows", "tarball 3007", "tarball 3008"),
        ("switch-windows", "ID=windows", "stable 3007", "--switch-source tarball 3008"),
        ("upgrade-macos", "ID=macos", "stable 3007", "stable 3008"),
        ("changed-setting", "ID=debian", "stable 3007", r#"-C -j {"log_level":"info"}"#),
    ];
    for (name, os_release, first, second) in cases {
        let host = installed_by(&host(os_release), &format!("-A salt.example.com -i web1 {first}"), "3007.1");
        assert_as_reviewed(name, format!("# {first}, and then: {second}\n{}", in_full(&plan(&host, second).unwrap())));
    }
}

#[test]
fn a_running_minion_is_restarted_when_what_it_reads_changes_and_only_then() {
    let first = "-A salt.example.com -i web1 stable 3007";
    let host = installed_by(&host("ID=debian"), first, "3007.1");
    let restarts = |line: &str| plan(&host, line).unwrap().iter().any(|step| step.summary == "restart salt-minion");
    for line in [first, "-C", "-C -X -i web2", r#"-C -N -J {"timeout":9}"#] {
        assert!(!restarts(line), "{line}");
    }
    for line in ["-C -i web2", "-C -A other.example.com", r#"-C --grains {"a":1}"#, "stable 3008", "--pip-package six"]
    {
        assert!(restarts(line), "{line}");
    }
}

#[test]
fn each_familys_whole_plan_is_as_reviewed() {
    for distro in distro::ALL.iter() {
        assert_as_reviewed(distro.ids[0].as_str(), there_and_back(&host_of(distro)));
    }
    assert_as_reviewed("amzn-2", there_and_back(&host("ID=amzn\nVERSION_ID=2")));
}

#[test]
fn each_init_systems_service_definition_is_as_reviewed() {
    for (id, init) in
        [("alpine", "openrc"), ("void", "runit"), ("devuan", "sysv"), ("freebsd", "rc"), ("openbsd", "rcctl")]
    {
        let mut host = host(&format!("ID={id}"));
        host.system.init = services::named(init);
        let mut steps = plan(&host, "pip").unwrap();
        steps.retain(|step| step.phase == Phase::Start);
        assert_as_reviewed(&format!("init-{init}"), in_full(&steps));
    }
}

#[test]
fn the_archive_gets_a_service_on_windows_and_on_macos() {
    for id in ["windows", "macos"] {
        let line = "-A salt.example.com -i web1 tarball 3008";
        assert_as_reviewed(&format!("{id}-tarball"), plan_in_full(&host(&format!("ID={id}")), line));
    }
}

#[test]
fn a_job_whose_minion_would_have_to_stop_leaves_the_whole_run_for_later() {
    for (id, kind, is_put_off) in [
        ("windows", "stable", true),
        ("windows", "tarball", true),
        ("macos", "stable", true),
        ("macos", "tarball", false),
    ] {
        let mut host = installed_by(&host(&format!("ID={id}")), &format!("{kind} 3007"), "3007.1");
        host.salt_job = Some(7);
        let plan = plan_in_full(&host, &format!("-i web2 {kind} 3008"));
        assert_eq!(plan.contains("--after-job=7 ... &"), is_put_off, "{plan}");
        assert_eq!(plan.contains("minion_id"), !is_put_off, "{plan}");
    }
}

#[test]
fn a_minion_that_must_stop_for_an_upgrade_is_not_left_stopped() {
    for kind in ["stable", "tarball"] {
        let host = installed_by(&host("ID=windows"), &format!("{kind} 3007"), "3007.1");
        assert_has(&plan(&host, &format!("-X {kind} 3008")).err().unwrap().to_string(), "forbids starting it again");
    }
}

#[test]
fn a_system_that_cannot_have_what_was_asked_is_told_what_to_do_instead() {
    let cases = [
        ("ID=example", "stable", "`tarball`"),
        ("ID=nixos", "pip", "NixOS configuration"),
        ("ID=flatcar\nID_LIKE=coreos", "tarball", "container"),
        ("ID=fedora\nOSTREE_VERSION=42.1", "stable", "rpm-ostree"),
        ("ID=suse-microos\nID_LIKE=suse", "stable", "transactional-update"),
        ("ID=macos", "-X stable", "`tarball`"),
        ("ID=macos", "-M", "salt-master on Linux"),
        ("ID=windows", "-M", "salt-master on Linux"),
        ("ID=windows", "-C -J {}", "salt-master on Linux"),
        ("ID=windows", "-L", "salt-cloud on Linux"),
        ("ID=windows", "pip", "`stable` or `tarball`"),
        ("ID=windows", "-p htop", "leave out -p"),
        ("ID=debian\nARCHITECTURE=s390x", "stable", "`distro` or `pip`"),
        ("ID=alpine", "tarball", "`distro` or `pip`"),
    ];
    for (os_release, line, hint) in cases {
        let error = plan(&host(os_release), line).err().expect(os_release);
        assert!(Problem::within(&error).unwrap().hint.as_ref().unwrap().contains(hint), "{os_release}: {error}");
    }
    assert!(plan(&host("ID=example"), "tarball").is_ok());
}

#[test]
fn a_release_past_its_end_of_life_is_warned_of_and_planned() {
    let old = host("NAME=CentOS\nID=centos\nVERSION_ID=7");
    assert!(plan(&old, "stable").is_ok());
    assert!(old.system.end_of_life.unwrap().starts_with("CentOS 7 is past its end of life"));
}

/// Judges by what an action does, and not by the phase that it claims to be in.
fn installs_salt(action: &Action, host: &Host) -> bool {
    let command = match action {
        Action::Run(command) => command,
        Action::Rename { to, .. } | Action::ReplaceSalt { home: to, .. } => return *to == host.layout.onedir(),
        _ => return false,
    };
    let has = |words: &[&str]| command.argv.iter().any(|word| words.contains(&word.as_str()));
    let names_salt = command.argv.iter().any(|word| !word.starts_with('-') && word.contains("salt"));
    has(&["/S", "-pkg"])
        || has(&["install", "add", "--needed", "--noreplace", "pkg_add", "xbps-install"])
            && !has(&["--download-only", "--downloadonly", "rc-update", "spctl"])
            && names_salt
}

#[test]
fn nothing_of_salt_is_installed_or_started_before_its_configuration_is_written() {
    let options = [
        "-M",
        "-S",
        "-W",
        "-L",
        "-Y",
        "-X",
        "-U",
        "-F",
        "-C",
        "-b",
        "-r",
        "-I",
        "-p htop",
        "-p salt-ssh",
        "--no-enable",
        "--pip-package example",
        "-R mirror.example.com/salt",
        "-A second.example.com",
        r#"-j {"log_level":"info"}"#,
        r#"-M -J {"user":"salt"}"#,
        r#"--grains {"role":"web"}"#,
    ];
    let types = [
        "",
        "stable",
        "stable 3008",
        "stable 3007.1",
        "testing",
        "distro",
        "distro 3006",
        "tarball",
        "pip 3008",
        "git",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for distro in distro::ALL.iter() {
        let (mut installs, mut starts) = (0, 0);
        // Without this, a system that has only a minion and no package manager would refuse nearly every request.
        let is_lacking =
            |option: &str| distro.minion_only && ["-M", "-S", "-W", "-L", "-Y", "-p"].contains(&&option[..2]);
        for _ in 0..150 {
            let mut host = host_of(distro);
            if distro.installer.is_none() {
                host.system.init = services::named(
                    random.choice([distro.init.as_str(), "systemd", "openrc", "runit", "sysv"]).unwrap(),
                );
            }
            let some: Vec<&str> =
                options.into_iter().filter(|option| random.u8(..5) == 0 && !is_lacking(option)).collect();
            let line = format!("-i web1 -A salt.example.com {} {}", some.join(" "), random.choice(types).unwrap());
            let Ok(steps) = plan(&host, &line) else { continue };
            let context = format!("{line} on {}:\n{}", distro.name, step::render(&steps, true));

            let actions: Vec<&Action> = step::actions(&steps).collect();
            let bring_up = Daemon::ALL.map(|daemon| host.service(daemon)).into_iter();
            let bring_up = bring_up
                .flat_map(|service| [host.system.init.enable(&service), host.system.init.start(&service)].concat());
            let bring_up: Vec<String> = bring_up.map(|action| action.to_string()).collect();
            let configures =
                |action: &&Action| matches!(action, Action::Write(file) if file.path.starts_with(&host.layout.config));
            let configured = actions.iter().rposition(configures).expect(&context);
            let installed = actions.iter().position(|action| installs_salt(action, &host));
            let started = actions.iter().position(|action| bring_up.contains(&action.to_string()));

            assert_eq!(installed.is_none(), some.contains(&"-C"), "{context}");
            assert!(installed.is_none_or(|installed| configured < installed), "{context}");
            assert!(started.is_none_or(|started| installed.is_some_and(|installed| installed < started)), "{context}");
            let settings = host.after(actions[..=configured].iter().copied()).settings(Daemon::Minion);
            assert_eq!(settings.texts("master")[0], "salt.example.com", "{context}");
            installs += usize::from(installed.is_some());
            starts += usize::from(started.is_some());
        }
        assert!(installs > 50 && starts > 30, "{}: too few requests were planned", distro.name);
    }
}

fn plan_in_full(host: &Host, line: &str) -> String {
    in_full(&plan(host, line).unwrap())
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in\n{text}");
}

#[test]
fn a_run_that_names_no_version_sets_again_the_pin_that_its_install_lifts() {
    for (id, pin) in [
        ("alpine", "apk --no-progress add 'salt~3007' 'salt-minion~3007'"),
        ("freebsd", "pkg lock sysutils/py-salt"),
        ("void", "xbps-pkgdb --mode hold salt"),
    ] {
        let fresh = host(&format!("ID={id}"));
        assert_has(&plan_in_full(&fresh, "stable 3007"), pin);
        let mut pinned = installed_by(&fresh, "stable 3007", "3007.1");
        pinned.receipt.pin = Wanted::parse("3007");
        assert_has(&plan_in_full(&pinned, "-U"), pin);
    }
}

#[test]
fn tdnf_gets_its_tls_settings_from_a_copy_of_the_sources() {
    let plan = plan_in_full(&host("ID=photon"), "-I");
    let (_, copy) = plan.split_once("==> /scratch/repositories/salt.repo <==").unwrap();
    assert_has(copy.split("==>").next().unwrap(), "\nsslverify=0\n");
    assert_eq!(plan.matches("sslverify").count(), 1, "{plan}");
    assert!(
        plan.lines()
            .filter(|line| line.contains("tdnf -y"))
            .all(|line| line.contains("reposdir=/scratch/repositories"))
    );
}

#[test]
fn a_purge_on_openbsd_leaves_the_folders_of_keys_to_us() {
    let installed = installed_by(&host("ID=openbsd"), "stable", "3008.2");
    let purge = foresee(&installed, &Uninstall::from_options("--purge")).unwrap().steps;
    assert_has(&step::render(&purge, true), "$ pkg_delete -I -x salt\n");
}

#[test]
fn apk_3s_word_for_a_passing_fault_is_known() {
    let steps = plan(&host("ID=alpine"), "stable").unwrap();
    let Action::Run(update) = &steps[0].actions[0] else { panic!("expected a command") };
    let fault =
        "WARNING: updating and opening https://example.com/APKINDEX.tar.gz: DNS: transient error (try again later)";
    assert!(update.transient.iter().any(|phrase| fault.contains(phrase)));
}

#[test]
fn what_nothing_vouches_for_is_warned_of() {
    let warnings = |line| forecast(&host("ID=debian"), line).unwrap().warnings.join("\n");
    assert_has(&warnings("-I git"), "nothing vouches for what comes from the git repository");
    assert_has(&warnings("-I --pip-index https://example.com/simple pip"), "from --pip-index");
    assert_has(&warnings("-l --pip-index http://example.com/simple --pip-package six"), "from --pip-index");
    for line in ["git", "-I pip", "-I --pip-index https://example.com/simple stable"] {
        assert!(!warnings(line).contains("vouches"), "{line}");
    }
}

#[test]
fn an_archive_that_a_caching_mirror_does_not_list_yet_is_tried_if_it_is_named_in_full() {
    let choose = |line| {
        let host = host("ID=debian");
        let request = request(&host, line).unwrap();
        let situation = Situation::new(&request, &host, Path::new(SCRATCH));
        sources::select(&situation)?.choose(&situation, r#"{"children": [{"uri": "/3007.1", "folder": true}]}"#)
    };
    assert_eq!(choose("-R mirror.example.com/salt tarball 3008.4").unwrap(), "3008.4");
    assert!(choose("-R mirror.example.com/salt tarball 3008").is_err());
    assert_has(&choose("tarball 3008.4").unwrap_err().to_string(), "it has 3007.1");
}
