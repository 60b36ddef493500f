//! The vendor's Setup.exe, which is made with NSIS. It also replaces a Salt that came from the vendor's MSI.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Context, Installer};
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::layout::Layout;
use crate::model::windows::{
    Change, INSTALLER_KEY, InstalledProgram, OWN_KEY, SALT_KEY, set_places, set_service_arguments,
};
use crate::os::{Disk, env, windows_api};

/// What the installer lays out beside `salt*.exe`. The folder may hold the configuration too, as `C:\salt` does.
const PAYLOAD: [&str; 7] = ["DLLs", "Include", "Lib", "libs", "Scripts", "ssm.exe", "uninst.exe"];
/// It has succeeded, and a file that was in use is replaced at the next boot.
const MSI_WANTS_REBOOT: &[i32] = &[3010];

pub struct Setup;

impl Installer for Setup {
    fn name(&self) -> &'static str {
        "windows"
    }

    fn file_name(&self, version: &str, arch: &str) -> Option<String> {
        (arch == "x86_64").then(|| format!("Salt-Minion-{version}-Py3-AMD64-Setup.exe"))
    }

    /// From a name such as `Salt Minion 3008.2 (Python 3)`. The MSI's own number for it is not Salt's.
    fn recorded_version(&self) -> Result<Option<String>> {
        Ok(entry()?.map(|entry| entry.name.split(' ').nth(2).unwrap_or("unknown").into()))
    }

    /// Before 3006, the commands were batch files.
    fn has_files(&self, layout: &Layout, disk: &Disk) -> bool {
        let has =
            |name: &&str| ["exe", "bat"].iter().any(|end| disk.exists(layout.onedir().join(name).with_extension(end)));
        ["salt-minion", "salt-call"].iter().all(has)
    }

    fn always_starts(&self) -> bool {
        false
    }

    /// `/master=` and `/minion-name=` are never given: they would have it rename the configuration.
    fn install(&self, context: &Context, file: &Path) -> Vec<Action> {
        let Context { layout, minion, .. } = context;
        let mut actions = set_places(OWN_KEY, layout).map(Action::from).to_vec();
        if !context.is_whole {
            // It fails on a service that is not its own, and overwrites no file, not even half of one.
            actions.push(Change::RemoveService(minion.name.clone()).into());
            actions.extend(payload(context).map(Action::Remove));
        }
        let place = format!("/install-dir=\"{}\"", layout.onedir().display());
        actions.push(Command::new(file).args(["/S", "/start-minion=0", &place]).verbatim().uninterruptible().into());
        actions.extend(set_places(SALT_KEY, layout).map(Action::from));
        actions.extend([set_service_arguments(&minion.name, layout).into(), Change::RemoveKey(OWN_KEY).into()]);
        actions
    }

    fn remove(&self, context: &Context) -> Vec<Action> {
        let (home, copy) = (context.layout.onedir(), context.scratch.join("uninst.exe"));
        let mut actions = Vec::new();
        if let Some(msi) = entry().ok().flatten().filter(|entry| entry.key.starts_with('{')) {
            let program = Path::new(&env::variable("SystemRoot").unwrap_or_default()).join(r"System32\msiexec.exe");
            let remove = Command::new(program).args(["/x", &msi.key, "/qn", "/norestart"]);
            actions.push(remove.also_fine(MSI_WANTS_REBOOT).uninterruptible().into());
        } else if context.disk.exists(home.join("uninst.exe")) {
            // Without `_?=` it would return at once. With that, it cannot remove itself, so a copy of it runs.
            let remove = Command::new(&copy).args(["/S", &format!("_?={}", home.display())]).verbatim();
            actions.extend([Action::Copy { from: home.join("uninst.exe"), to: copy }, remove.uninterruptible().into()]);
        }
        // The uninstaller leaves these if someone has deleted its files, or it was cut off.
        let service = Change::RemoveService(context.minion.name.clone());
        let rest = [
            service,
            Change::RemoveFromPath(home),
            Change::RemoveKey(SALT_KEY),
            Change::RemoveKey(OWN_KEY),
            Change::RemoveKey(INSTALLER_KEY),
        ];
        actions.extend(rest.map(Action::from));
        actions
    }
}

fn entry() -> Result<Option<InstalledProgram>> {
    Ok(windows_api::installed_programs()?.into_iter().find(|program| program.name.starts_with("Salt Minion")))
}

fn payload(context: &Context) -> impl Iterator<Item = PathBuf> {
    context.disk.list(context.layout.onedir()).into_iter().filter(|entry| {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        PAYLOAD.contains(&&*name) || (name.starts_with("salt") && name.ends_with(".exe"))
    })
}
