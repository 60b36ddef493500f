//! Which source a request means on a host, or why none can serve it.

use anyhow::Result;

use super::installer::FromInstaller;
use super::source::Source;
use super::{packages, tarball, virtualenv};
use crate::base::problem::{failure, refusal};
use crate::engine::Situation;
use crate::model::distro::Stable;
use crate::model::source::{InstalledForm, RequestedType};

pub fn select(situation: &Situation) -> Result<Box<dyn Source>> {
    let Situation { request, host, .. } = situation;
    let (system, name) = (&host.system, &host.system.name);
    if let Some(advice) = system.read_only.as_ref().filter(|_| host.layout.is_system()) {
        return Err(failure(format!("Salt cannot be installed on {name}"), advice));
    }
    if let Some(bundle) = &request.bundle {
        bundle.manifest.check_made_for(system)?;
    }
    let installed = host.salt.as_ref().map(|salt| salt.form);
    let kind = request.kind.unwrap_or(match installed {
        Some(InstalledForm::Tarball) => RequestedType::Tarball,
        Some(InstalledForm::Pip) => RequestedType::Pip,
        Some(InstalledForm::Git) => RequestedType::Git,
        _ => RequestedType::Stable,
    });
    let vendor_builds_here = || match system.arch.as_str() {
        _ if !system.vendor_builds => Err(failure(
            format!("the vendor's builds need Linux with glibc, which {name} is not"),
            "use the type `distro` or `pip`",
        )),
        arch if system.distro.archives.contains_key(arch) => Ok(()),
        arch => Err(failure(format!("the vendor does not build Salt for {arch}"), "use the type `distro` or `pip`")),
    };
    let unknown = || {
        let instead = match system.installer {
            Some(_) => "stable",
            None if system.vendor_builds => "tarball",
            None => "pip",
        };
        failure(
            format!("we know of no {} packages for {name} (ID={})", kind.name(), system.id),
            format!("use the type `{instead}`"),
        )
    };
    let source: Box<dyn Source> = match (kind, system.distro.stable) {
        (RequestedType::Pip | RequestedType::Git, _) if system.distro.fixed_places => {
            let message = format!("the type `{}` cannot make a service on {name}", kind.name());
            return Err(refusal(message, "use `stable` or `tarball`, which bring their own Python"));
        }
        (RequestedType::Tarball, _) if host.layout.config.starts_with(host.layout.onedir()) => {
            let message = format!(
                "the archive would take the place of {}, which holds the configuration",
                host.layout.onedir().display()
            );
            return Err(refusal(message, "use the type `stable`"));
        }
        (RequestedType::Pip | RequestedType::Git, _) => {
            Box::new(virtualenv::Virtualenv { from_git: kind == RequestedType::Git })
        }
        (RequestedType::Stable, _) if !host.layout.is_system() => {
            return Err(refusal("--prefix needs a type", "add pip, git or tarball"));
        }
        (RequestedType::Distro, _) | (RequestedType::Stable | RequestedType::Testing, Some(Stable::Distro)) => {
            Box::new(packages::Packages {
                names: system.distro.distro_packages.as_ref().ok_or_else(unknown)?,
                from_vendor: false,
            })
        }
        (RequestedType::Tarball, _) | (_, Some(Stable::Tarball)) => {
            vendor_builds_here().map(|()| Box::new(tarball::Tarball))?
        }
        (_, Some(Stable::Installer)) => {
            let (installer, names) =
                system.installer.zip(system.distro.vendor_packages.as_ref()).ok_or_else(unknown)?;
            vendor_builds_here().map(|()| Box::new(FromInstaller { installer, names }))?
        }
        (_, stable) => {
            let names = stable.and(system.distro.vendor_packages.as_ref()).ok_or_else(unknown)?;
            vendor_builds_here().map(|()| Box::new(packages::Packages { names, from_vendor: true }))?
        }
    };
    let is_installer = source.form() == InstalledForm::Packages && !source.uses_index();
    if request.installers.is_some() && !is_installer {
        return Err(refusal(
            "--installer-url is for the type `stable` on Windows and macOS",
            "name a mirror with -R instead",
        ));
    }
    if request.sha256.is_some() && source.form() != InstalledForm::Tarball && !is_installer {
        return Err(refusal(
            "--sha256 is for an archive, an installer or a bundle, and none would be fetched",
            "use the type `tarball`, or leave it out",
        ));
    }
    if !request.packages.is_empty() {
        situation.host.manager()?;
    }
    // Two Salts would fight over the same commands, services and folders. pip and git share a virtual environment.
    let family = |form| if form == InstalledForm::Git { InstalledForm::Pip } else { form };
    match &host.salt {
        Some(salt)
            if family(salt.form) != family(source.form())
                || (family(salt.form) == InstalledForm::Pip && salt.home != source.home(situation)) =>
        {
            let place = salt
                .home
                .as_ref()
                .filter(|_| salt.form != InstalledForm::Packages)
                .map_or("as packages".into(), |home| format!("in {}", home.display()));
            let hint = format!(
                "name no type to keep it, or add --switch-source to move; or remove it first, with `{}` if we installed it",
                host.layout.own_command("uninstall")
            );
            Err(failure(
                format!("Salt {} is already installed {place}, and not as this command asks", salt.plain_version()),
                hint,
            ))
        }
        _ => Ok(source),
    }
}
