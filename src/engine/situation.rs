//! A request and a host together, with the questions that every part of a plan asks of them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::receipt::Fact;
use crate::model::repository::Repository;
use crate::model::request::{Goal, Request};
use crate::model::version::{self, Version, Wanted};
use crate::packages::{Context, Package};

pub struct Situation<'a> {
    pub request: &'a Request,
    pub host: &'a Host,
    /// A private folder that lasts as long as the run.
    pub scratch: &'a Path,
    pub repository: Repository,
}

impl<'a> Situation<'a> {
    pub fn new(request: &'a Request, host: &'a Host, scratch: &'a Path) -> Self {
        let repository = host.repository(request.mirror.as_ref(), request.network.plain_http);
        Self { request, host, scratch, repository }
    }

    /// The same request on the host as some steps will have left it.
    pub fn on<'b>(&self, host: &'b Host) -> Situation<'b>
    where
        'a: 'b,
    {
        Situation { host, repository: self.repository.clone(), ..*self }
    }

    pub fn packaging(&self) -> Context<'_> {
        Context {
            network: self.request.network.clone(),
            repository: self.repository.clone(),
            scratch: self.scratch.into(),
            tmp_dir: self.request.tmp_dir.clone(),
            bundle: self.bundled("packages"),
            prefer_binaries: self.request.prefer_binaries,
            ..self.host.packaging()
        }
    }

    /// Where a part of the bundle lies, when installing from one.
    pub fn bundled(&self, name: &str) -> Option<PathBuf> {
        self.request.bundle.as_ref().map(|_| self.bundle_folder().join(name))
    }

    pub fn bundle_folder(&self) -> PathBuf {
        self.scratch.join("bundle")
    }

    /// The version named, or else the pin.
    pub fn wanted(&self) -> Option<Wanted> {
        self.request.version.clone().or_else(|| self.pin())
    }

    /// The pin that an earlier run left.
    pub fn pin(&self) -> Option<Wanted> {
        let on_disk = || self.host.system.manager?.pinned(&self.host.disk);
        self.host.salt.as_ref().and_then(|_| on_disk().or(self.host.receipt.pin.clone()))
    }

    /// The version named, if it is one release and not a series.
    pub fn named_release(&self) -> Option<String> {
        self.request.version.as_ref().filter(|wanted| !wanted.is_series()).map(Wanted::to_string)
    }

    /// The installed version, if it is whole, fits the request, and no upgrade was asked for.
    pub fn version_to_keep(&self) -> Option<&'a str> {
        if self.host.receipt.unfinished || self.request.wants_newest() {
            return None;
        }
        let salt = self.host.salt.as_ref()?;
        let fits = |wanted: &Wanted| {
            let version = Version::of_package(&salt.version);
            version.is_some_and(|version| {
                wanted.allows(&version) && (self.request.allows_candidates() || !version.is_candidate())
            })
        };
        self.request.version.as_ref().is_none_or(fits).then_some(&salt.version)
    }

    pub fn choose(&self, offers: &[String]) -> Result<String> {
        let choose = |wanted: Option<&Wanted>| version::choose(offers, wanted, self.allows_candidates());
        let (wanted, is_bare_upgrade) =
            (self.wanted(), self.request.goal == Goal::Upgrade && self.request.version.is_none());
        if let Some(pin) = wanted.as_ref().filter(|pin| is_bare_upgrade && !pin.is_series())
            && let Some(newest) = Version::of_package(&choose(None)?)
            && !pin.allows(&newest)
            && Some(&newest) > Version::of_package(&pin.to_string()).as_ref()
        {
            let [exact, series] = [newest.to_string(), newest.major().to_string()]
                .map(|word| self.host.layout.own_command(&format!("upgrade {word}")));
            return Err(refusal(
                format!("Salt is pinned to {pin}, so `upgrade` cannot take {newest}, which is on offer"),
                format!("move the pin with `{exact}`, or follow that series with `{series}`"),
            ));
        }
        choose(wanted.as_ref())
    }

    /// An upgrade leaves a host that is on a release candidate among them. The newest release may be older than it.
    pub fn allows_candidates(&self) -> bool {
        let installed = self.host.salt.as_ref().and_then(|salt| Version::of_package(&salt.version));
        let is_on_candidate = installed.is_some_and(|version| version.is_candidate());
        self.request.allows_candidates() || (self.request.wants_newest() && is_on_candidate)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::problem::Status;
    use crate::host::System;
    use crate::model::layout::Layout;
    use crate::model::salt::Salt;
    use crate::model::source::{InstalledForm, RequestedType};

    /// What `upgrade WORD` takes, on a host with that version and that pin.
    fn upgrade(word: &str, installed: &str, pin: &str) -> Result<String> {
        let system = System::described_by("ID=debian").unwrap();
        let mut host = Host::bare(system.clone(), Layout::new(system.distro, None, None));
        host.salt = Some(Salt { form: InstalledForm::Packages, version: installed.into(), home: None, names: None });
        host.receipt.pin = Wanted::parse(pin);
        let (kind, version) = (Some(RequestedType::Stable), Wanted::parse(word));
        let request = Request { goal: Goal::Upgrade, kind, version, ..Request::default() };
        let offers = ["3008.1", "3008.2", "3009.0~rc1", "3009.0~rc2"].map(String::from);
        Situation::new(&request, &host, "/scratch".as_ref()).choose(&offers)
    }

    #[test]
    fn an_upgrade_keeps_a_host_among_the_candidates_and_brings_no_other_to_them() {
        assert_eq!(upgrade("", "3009.0~rc1", "").unwrap(), "3009.0~rc2");
        assert_eq!(upgrade("3009", "3009.0~rc1", "3009").unwrap(), "3009.0~rc2");
        assert_eq!(upgrade("", "3008.1", "").unwrap(), "3008.2");
    }

    #[test]
    fn an_upgrade_that_an_exact_pin_holds_back_is_refused() {
        assert_eq!(Status::of(&upgrade("", "3008.1", "3008.1").unwrap_err()), Status::Refused);
        for (word, installed, pin) in [("", "3008.2", "3008.2"), ("3008", "3008.1", "3008.1"), ("", "3008.1", "3008")] {
            assert_eq!(upgrade(word, installed, pin).unwrap(), "3008.2");
        }
    }
}
