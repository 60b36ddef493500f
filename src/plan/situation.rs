//! A request and a host together, with the questions that every part of a plan asks of them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::network::Login;
use crate::base::problem::failure;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::repository::Repository;
use crate::model::request::Request;
use crate::model::version::Version;
use crate::model::version::Wanted;
use crate::os::env;
use crate::packages::Context;
use crate::packages::Package;
use crate::packages::PackageManager;
use crate::plan::sources::repository;

pub struct Situation<'a> {
    pub request: &'a Request,
    pub host: &'a Host,
    /// A private folder that lasts as long as the run.
    pub scratch: &'a Path,
    pub repository: Repository,
}

impl<'a> Situation<'a> {
    pub fn new(request: &'a Request, host: &'a Host, scratch: &'a Path) -> Self {
        let mut repository = repository::in_force(request, host);
        if repository.login.is_none() && repository::mirror_name(&repository) == host.receipt.mirror {
            let kept = host.receipt.mirror_login.clone();
            repository.login = kept.map(|kept| Login { user: kept.user, password: kept.password });
        }
        Self { request, host, scratch, repository }
    }

    /// The same request on the host as some steps will have left it.
    pub fn on<'b>(&self, host: &'b Host) -> Situation<'b>
    where
        'a: 'b,
    {
        Situation { host, repository: self.repository.clone(), ..*self }
    }

    /// Drops the actions that would change nothing.
    pub fn pending(&self, actions: impl IntoIterator<Item = Action>) -> Vec<Action> {
        let done = |action: &Action| match action {
            Action::Note(fact) => self.host.receipt.knows(fact),
            Action::Keep(path) => self.host.receipt.originals.contains_key(path),
            other => self.host.disk.reflects(other),
        };
        actions.into_iter().filter(|action| !done(action)).collect()
    }

    /// Drops the facts that the receipt has already.
    pub fn new_facts(&self, facts: impl IntoIterator<Item = Fact>) -> Vec<Fact> {
        facts.into_iter().filter(|fact| !self.host.receipt.knows(fact)).collect()
    }

    /// The logins that the package manager and curl would use for a download, in the format of `.netrc`.
    pub fn stored_logins(&self) -> String {
        let disk = &self.host.disk;
        let managers = self.host.system.manager.map(|manager| manager.login_files(disk)).unwrap_or_default();
        let files = managers.into_iter().chain(env::home().map(|home| home.join(".netrc")));
        files.filter_map(|file| disk.text(file)).collect::<Vec<_>>().join("\n")
    }

    pub fn manager(&self) -> Result<&'static dyn PackageManager> {
        self.host.system.manager.ok_or_else(|| {
            let message = format!("{} has no package manager that we know", self.host.system.name);
            let hint = if self.host.system.installer.is_some() {
                "leave out -p"
            } else {
                "use the type `tarball`, and leave out -p and -U"
            };
            failure(message, hint)
        })
    }

    pub fn packaging(&self) -> Context<'_> {
        let host = self.host;
        Context {
            platform: &host.system,
            reload_init: if host.system.booted { host.system.init.reload() } else { Vec::new() },
            disk: &host.disk,
            installed: &host.packages,
            network: &self.request.network,
            repository: &self.repository,
            scratch: self.scratch,
            bundle: self.bundled("packages"),
            interrupted: host.receipt.unfinished,
            prefer_binaries: self.request.prefer_binaries,
            named_by_us: &host.receipt.named_packages,
        }
    }

    /// Where a part of the bundle lies, when installing from one.
    pub fn bundled(&self, name: &str) -> Option<PathBuf> {
        self.request.bundle.as_ref().map(|_| self.bundle_folder().join(name))
    }

    pub fn bundle_folder(&self) -> PathBuf {
        self.scratch.join("bundle")
    }

    /// The version named, or else the pin that an earlier run left.
    pub fn wanted(&self) -> Option<Wanted> {
        let on_disk = || self.host.system.manager?.pinned(&self.host.disk);
        let pin = || on_disk().or(self.host.receipt.pin.clone()).filter(|_| self.host.salt.is_some());
        self.request.version.clone().or_else(pin)
    }

    /// The installed version, if it is whole, fits the request, and no upgrade was asked for.
    pub fn version_to_keep(&self) -> Option<&'a str> {
        let salt = self
            .host
            .salt
            .as_ref()
            .filter(|_| !self.host.receipt.unfinished && !self.request.upgrade && !self.request.newest)?;
        let fits = |wanted: &Wanted| {
            let version = Version::of_package(&salt.version);
            version.is_some_and(|version| {
                wanted.allows(&version) && (self.request.allows_candidates() || !version.is_candidate())
            })
        };
        self.request.version.as_ref().is_none_or(fits).then_some(&salt.version)
    }

    pub fn choose(&self, offers: &[String]) -> Result<String> {
        crate::model::version::choose(offers, self.wanted().as_ref(), self.request.allows_candidates())
    }

    /// Those of these system packages, each `NAME` or `NAME=VERSION`, that the host lacks.
    pub fn missing<'n>(&self, specs: impl IntoIterator<Item = &'n String>) -> Vec<Package> {
        let Host { receipt, packages, .. } = self.host;
        // We do not know which of the packages that we added provides a name, so all must still be there.
        let is_provided = |spec: &String| {
            receipt.provided.contains(spec) && receipt.packages.iter().all(|name| packages.contains_key(name))
        };
        let specs = specs.into_iter().filter(|spec| !is_provided(spec));
        specs.map(|spec| package(spec)).filter(|package| !self.has(package)).collect()
    }

    pub fn has(&self, package: &Package) -> bool {
        let installed = self.host.packages.get(&package.name);
        installed
            .is_some_and(|now| now.complete && package.version.as_ref().is_none_or(|version| *version == now.version))
    }

    pub fn note_installing(&self, packages: &[Package]) -> Action {
        let named = packages.iter().map(|package| package.name.clone()).collect();
        Action::Note(Fact::InstallingPackages { named, before: self.host.packages.keys().cloned().collect() })
    }

    /// Comes before the change that makes the restarts due, so that a crash cannot lose them.
    pub fn note_restarts(&self, daemons: &[Daemon]) -> Action {
        Action::Note(self.restarts_owed(daemons))
    }

    pub fn restarts_owed(&self, daemons: &[Daemon]) -> Fact {
        Fact::RestartsOwed(daemons.iter().map(|daemon| (*daemon, self.host.state(*daemon).running)).collect())
    }
}

pub fn package(spec: &str) -> Package {
    match spec.split_once('=').filter(|(name, _)| !name.is_empty() && !name.ends_with(['<', '>'])) {
        Some((name, version)) => Package { name: name.into(), version: Some(version.into()) },
        None => Package::any(spec),
    }
}

pub fn names(packages: &[Package]) -> String {
    crate::base::text::listing(packages.iter().map(|package| &package.name))
}
