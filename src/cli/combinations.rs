//! Options that are each fine alone: those that clash, and those that others leave without effect.

use anyhow::Result;

use super::flags::{Common, Install};
use crate::base::problem::refusal;
use crate::model::daemon::Daemon;
use crate::model::request::{Goal, Request};
use crate::model::source::RequestedType;

pub fn refuse_clashes(flags: &Install, common: &Common, request: &Request) -> Result<()> {
    let no_minion = flags.parts.no_minion;
    let minion_files = !no_minion || !request.installs();
    let master_files = request.wants(Daemon::Master) || !request.installs();
    let packaged = matches!(request.kind, Some(RequestedType::Stable | RequestedType::Testing | RequestedType::Distro));
    let prefix = common.prefix.is_some();
    let conflicts = [
        (no_minion && request.quickstart, "-Q installs a minion, and -N forbids one", "leave one of them out"),
        (no_minion && !request.masters.is_empty(), "-A is for a minion, and -N forbids one", "leave one of them out"),
        (no_minion && request.id.is_some(), "-i is for a minion, and -N forbids one", "leave one of them out"),
        (
            request.parts().is_empty() && request.goal == Goal::Install,
            "with -N there is nothing to install or configure",
            "add -M, -S, -W or -C, or leave -N out",
        ),
        (
            request.id.as_deref() == Some("localhost"),
            "Salt ignores the id localhost in minion_id",
            r#"choose another, or give -j '{"id": "localhost"}'"#,
        ),
        (
            request.minion_config.is_some() && !minion_files,
            "-j configures a minion, and -N forbids one",
            "for a master, use -J",
        ),
        (
            request.grains.is_some() && !minion_files,
            "--grains is for a minion, and -N forbids one",
            "leave one of them out",
        ),
        (
            request.master_finger.is_some() && !minion_files,
            "--master-finger is for a minion, and -N forbids one",
            "leave one of them out",
        ),
        (
            request.single_settings.contains_key(&Daemon::Minion) && !minion_files,
            "--set and --unset are for a minion, and -N forbids one",
            "for a master, use --set-master or --unset-master",
        ),
        (
            request.single_settings.contains_key(&Daemon::Master) && !master_files,
            "--set-master and --unset-master are for a master, and none was asked for",
            "add -M or -C; for a minion, use --set or --unset",
        ),
        (request.new_key && no_minion, "--new-key is for a minion, and -N forbids one", "leave one of them out"),
        (
            request.master_config.is_some() && !master_files,
            "-J configures a master, and none was asked for",
            "add -M or -C; for a minion, use -j",
        ),
        (
            request.guard.is_some() && no_minion,
            "--or-revert is for a minion, and -N forbids one",
            "leave one of them out",
        ),
        (
            request.guard.is_some() && request.no_start,
            "--or-revert needs a running minion, and -X or --no-enable forbids one",
            "leave one of them out",
        ),
        (
            request.switch_source && request.kind.is_none(),
            "--switch-source needs a type to switch to",
            "add stable, distro, tarball, pip or git",
        ),
        (request.wait.is_some() && no_minion, "--wait is for a minion, and -N forbids one", "leave one of them out"),
        (
            request.wait.is_some() && request.no_start,
            "--wait needs a running minion, and -X or --no-enable forbids one",
            "leave one of them out",
        ),
        (prefix && packaged, "packages cannot be installed under --prefix", "use the type pip, git or tarball"),
        (prefix && !request.packages.is_empty(), "-p installs system packages, which --prefix cannot", "leave -p out"),
        (
            prefix && request.config_dir.is_some(),
            "BS_SALT_ETC_DIR cannot move the configuration out of --prefix",
            "unset it",
        ),
        (
            request.bundle.is_some() && request.upgrades_system,
            "-U needs repositories, and --bundle switches them off",
            "leave -U out",
        ),
    ];
    conflicts.into_iter().find(|(holds, ..)| *holds).map_or(Ok(()), |(_, message, hint)| Err(refusal(message, hint)))
}

pub fn note_what_has_no_effect(flags: &Install, request: &mut Request) {
    let Install { retired, building, .. } = flags;
    let builds = matches!(request.kind, Some(RequestedType::Pip | RequestedType::Git));
    let clones = request.kind == Some(RequestedType::Git);
    let installs_more = !request.packages.is_empty() || request.upgrades_system;
    let notices = [
        (retired.allow_pip, "-P has no effect: pip is always allowed"),
        (retired.pip_all, "-a has no effect: Python dependencies always come from pip"),
        (retired.sleep.is_some(), "-s has no effect: daemons are watched, not slept on"),
        (retired.git_https, "-G has no effect: Salt's repository is always cloned over HTTPS"),
        (building.python.is_some() && !builds, "-x has no effect: only the types pip and git use the host's Python"),
        (
            building.virtualenv.is_some() && !builds,
            "-V has no effect: only the types pip and git use a virtual environment",
        ),
        (
            (building.git_url.is_some() || building.partial_clone) && !clones,
            "-g and -f have no effect without the type git",
        ),
        (building.quiet_build && !builds, "-q has no effect: only the types pip and git build anything"),
        (request.skip_dependencies && installs_more, "-b skips -p and -U"),
        (!request.installs() && installs_more, "-C installs no system packages, so -p and -U are ignored"),
    ];
    request.notices.extend(notices.into_iter().filter(|(holds, _)| *holds).map(|(_, notice)| notice.to_string()));
    if request.skip_dependencies || !request.installs() {
        (request.packages, request.upgrades_system) = (Vec::new(), false);
    }
}
