//! `upgrade`: changes Salt's version. The host keeps its roles and its source, and only running daemons restart.

use anyhow::Result;

use super::{install, locate, request};
use crate::base::problem::refusal;
use crate::cli::flags::{Common, Install, Upgrade};
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::receipt::Form;
use crate::model::request::Kind;
use crate::report::Report;

pub fn run(flags: Upgrade, common: &Common, report: &mut Report) -> Result<()> {
    install::set_empty_result(report);
    let (system, layout) = locate(common)?;
    if !common.dry_run {
        super::require_root(&layout)?;
    }
    let host = Host::observe(&system, &layout)?;
    let kind = installed_kind(&host)
        .ok_or_else(|| refusal("there is no Salt to upgrade", "install it first: leave the word `upgrade` out"))?;

    let Upgrade { version, daemons, repository, building } = flags;
    let words = [kind.name().to_string()].into_iter().chain(version).collect();
    let flags = Install { words, daemons, repository, building, keep_roles: true, ..Install::default() };
    let mut request = request(flags, common, report)?;
    if request.no_enable {
        return Err(refusal(
            "`upgrade` leaves what starts at boot as it is",
            "leave --no-enable out; -X restarts nothing",
        ));
    }
    if request.acceptance_limit().is_some() && !host.state(Daemon::Minion).running {
        return Err(refusal("there is no running minion for a master to accept", "leave --wait and --or-revert out"));
    }
    request.newest = request.version.as_ref().is_none_or(|wanted| wanted.is_series());
    // BS_UPGRADE_SYS and BS_SALT_MASTER_ADDRESS may still be set from the install.
    (request.upgrade, request.masters) = (false, Vec::new());
    if kind == Kind::Git {
        // With no type named, a run keeps the repository and the ref of the one before.
        request.kind = None;
    }
    install::carry_out(request, common, report)
}

/// The type that keeps the host's Salt with its source.
pub fn installed_kind(host: &Host) -> Option<Kind> {
    // A run that was cut off in the middle of the swap has left only the receipt's word on the form.
    let recorded = host.receipt.unpackaged.as_ref().map(|salt| salt.form).filter(|_| host.receipt.unfinished);
    Some(match (host.salt.as_ref().map(|salt| salt.form).or(recorded)?, &host.salt) {
        (Form::Packages, Some(salt)) if salt.home.is_none() && !host.receipt.unfinished => Kind::Distro,
        (Form::Packages, _) => Kind::Stable,
        (Form::Tarball, _) => Kind::Tarball,
        (Form::Pip, _) => Kind::Pip,
        (Form::Git, _) => Kind::Git,
    })
}
