//! What someone installed with salt-pip lies in a folder for one Python, and a new Salt may bring another.

use std::path::{Path, PathBuf};

use super::{extras, pip};
use crate::engine::Situation;
use crate::host::Host;
use crate::host::installed_salt::python_in;
use crate::model::command::Command;
use crate::model::receipt::Fact;
use crate::model::source::InstalledForm;
use crate::model::step::Steps;
use crate::model::version::Version;

/// The first series with another Python than the one before it.
const FIRST_TO_CHANGE_PYTHON: u32 = 3008;

/// Comes before Salt is replaced, so that the work is not forgotten after a crash.
pub fn note(host: &Host) -> Option<Fact> {
    Some(Fact::ExtrasToCarry(Some(folder_in_use(host)?)))
}

/// That of the installed Python, or else the last one, which an earlier upgrade has left behind.
fn folder_in_use(host: &Host) -> Option<PathBuf> {
    let own = own_folder(host).filter(|folder| host.disk.exists(folder));
    let mut folders = extras::added_by_others(host).into_iter();
    host.receipt
        .extras_to_carry
        .clone()
        .or_else(|| folders.rfind(|folder| own.as_ref().is_none_or(|own| own == folder)))
}

fn own_folder(host: &Host) -> Option<PathBuf> {
    let salt = host.salt.as_ref()?;
    let minor = salt.python(&host.disk)?.strip_prefix("python3")?.trim_start_matches('.').to_string();
    Some(salt.home.as_ref()?.join(format!("extras-3.{minor}")))
}

fn script(situation: &Situation, verb: &str, folder: &Path) -> Option<Command> {
    let host = situation.host;
    let python = python_in(&host.layout, &host.disk, host.salt.as_ref()?.home.as_ref()?);
    // Those that we installed are installed again, as they were asked for.
    let ours = host.receipt.pip.packages.iter().map(|spec| pip::name_of(spec)).filter(|name| !name.contains('/'));
    let command = Command::new(python).args(["-I", "-c", include_str!("carry.py"), verb]).arg(folder).args(ours);
    Some(pip::configured(situation, command))
}

/// Fails, before an upgrade that may bring another Python, unless the index has the compiled packages.
pub fn check(situation: &Situation, version: &str, steps: &mut Steps) {
    let host = situation.host;
    let series = |version: &str| Some(Version::of_package(version)?.major());
    let (old, new) = (host.salt.as_ref().and_then(|salt| series(&salt.version)), series(version));
    let new = new.or(situation.wanted().map(|wanted| wanted.major()));
    if old != new && old.max(new) >= Some(FIRST_TO_CHANGE_PYTHON) {
        let check = folder_in_use(host).and_then(|folder| script(situation, "check", &folder));
        steps.add("check that what salt-pip installed can move to another Python", check);
    }
}

/// Comes once the new Salt is in place.
pub fn finish(situation: &Situation, steps: &mut Steps) {
    let host = situation.host;
    let Some(folder) = &host.receipt.extras_to_carry else { return };
    let verb = match host.salt.as_ref().map(|salt| salt.form) {
        Some(InstalledForm::Pip | InstalledForm::Git) => "carry-into-environment",
        _ => "carry",
    };
    if host.disk.exists(folder) && (verb != "carry" || own_folder(host).as_ref() != Some(folder)) {
        steps.add("move what salt-pip installed to Salt's new Python", script(situation, verb, folder));
    }
    steps.note([Fact::ExtrasToCarry(None)]);
}
