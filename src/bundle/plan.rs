//! Collects what an install would download. All the work is done in the scratch folder; the host stays as it is.

use std::path::Path;

use anyhow::Result;

use crate::base::hiding::without_logins;
use crate::base::problem::failure;
use crate::engine::forecast::UNKNOWN_VERSION;
use crate::engine::situation::{names, package};
use crate::engine::{Performer, Situation};
use crate::model::action::Action;
use crate::model::manifest::{self, Manifest, Target};
use crate::model::source::RequestedType;
use crate::model::step::{Phase, Step, Steps};
use crate::packages::{Collector, Package};
use crate::sources::{self, Source, pip, repository, trust};

/// The order of making a bundle, for a real run and a forecast alike. Returns the version of Salt that it holds.
pub fn run(situation: &Situation, output: &Path, performer: &mut dyn Performer) -> Result<String> {
    let planner = BundlePlanner::new(situation)?;
    let version = match performer.perform(&planner.set_up(situation)?)? {
        Some(offers) => planner.source.choose(situation, &offers)?,
        None => UNKNOWN_VERSION.into(),
    };
    performer.perform(&planner.collect(situation, &version, output)?)?;
    Ok(version)
}

struct BundlePlanner {
    source: Box<dyn Source>,
    /// `None` if no system package goes into the bundle.
    collector: Option<Box<dyn Collector>>,
    system_packages: Vec<Package>,
}

impl BundlePlanner {
    fn new(situation: &Situation) -> Result<Self> {
        let source = sources::select(situation)?;
        trust::check_salt(situation, &*source)?;
        if !situation.request.pip_packages.is_empty() {
            trust::check_python_packages(situation)?;
        }
        let dependencies =
            if situation.request.skip_dependencies { Vec::new() } else { source.dependencies(situation) };
        let system_packages: Vec<Package> =
            dependencies.iter().chain(&situation.request.packages).map(|spec| package(spec)).collect();
        let mut collector = None;
        if source.uses_index() || !system_packages.is_empty() {
            let (manager, key) = (
                situation.host.manager()?,
                source.uses_repository(situation).then(|| situation.scratch.join("key.gpg")),
            );
            let unable = || {
                failure(
                    format!("we cannot bundle packages for {}", manager.name()),
                    "bundle the type `tarball`, without -p",
                )
            };
            collector = Some(manager.collector(&situation.packaging(), key.as_deref()).ok_or_else(unable)?);
        }
        Ok(Self { source, collector, system_packages })
    }

    /// The last step's output lists the versions on offer.
    fn set_up(&self, situation: &Situation) -> Result<Vec<Step>> {
        let mut steps = Steps::new(Phase::Collect);
        if let Some(definition) = situation
            .host
            .system
            .manager
            .and_then(|manager| manager.define_repository(&situation.packaging()))
            .filter(|_| self.source.uses_repository(situation))
        {
            steps.add(
                "fetch the repository's signing key",
                [repository::key(situation, situation.scratch.join("key.gpg"), definition.key_encoding)],
            );
        }
        let Some(collector) = &self.collector else { return Ok(self.source.look_up(situation)?.to_vec()) };
        steps.add("fetch the package index", collector.refresh());
        let Some(names) = self.source.names() else {
            return Ok([&steps[..], &self.source.look_up(situation)?].concat());
        };
        steps.add("list the versions on offer", [collector.offers(&names.base)]);
        Ok(steps.to_vec())
    }

    fn collect(&self, situation: &Situation, version: &str, output: &Path) -> Result<Vec<Step>> {
        let (request, folder) = (situation.request, situation.bundle_folder());
        let mut steps = Steps::new(Phase::Collect);
        let packages = [self.source.packages(situation, version), self.system_packages.clone()].concat();
        if let Some(collector) = &self.collector {
            steps.add(
                format!("download {}, with all that they need", names(&packages)),
                collector.collect(&packages, &folder.join("packages")),
            );
        }
        let python = self.source.collect(situation, version, self.collector.as_deref(), &mut steps)?;
        if !request.pip_packages.is_empty() {
            steps.add(
                "build the Python packages",
                pip::with_requirements(
                    situation,
                    pip::build_wheels(situation, &python, &folder.join("wheels")),
                    &request.pip_packages,
                ),
            );
        }
        let manifest = Manifest {
            format: manifest::FORMAT,
            system: Target::of(&situation.host.system),
            kind: request.kind.unwrap_or(RequestedType::Stable),
            version: version.into(),
            parts: request.parts().into_iter().map(String::from).collect(),
            packages: request.packages.clone(),
            pip_packages: request.pip_packages.iter().map(|spec| without_logins(spec)).collect(),
            files: Default::default(),
        };
        steps.add(format!("write {}", output.display()), [Action::PackBundle { folder, manifest, to: output.into() }]);
        Ok(steps.to_vec())
    }
}
