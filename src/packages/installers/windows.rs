//! The vendor's Setup.exe, which is made with NSIS. It also replaces a Salt that came from the vendor's MSI.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Context, Installer};
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::layout::Layout;
use crate::model::version::Version;
use crate::model::windows::{
    Change, INSTALLER_KEY, InstalledProgram, OWN_KEY, SALT_KEY, set_places, set_service_arguments,
};
use crate::os::{Disk, env, windows_api};

/// What the installer lays out beside `salt*.exe`. The folder may hold the configuration too, as `C:\salt` does.
const PAYLOAD: [&str; 7] = ["DLLs", "Include", "Lib", "libs", "Scripts", "ssm.exe", "uninst.exe"];
/// It has succeeded, and a file that was in use is replaced at the next boot.
const MSI_WANTS_REBOOT: &[i32] = &[3010];
const FIRST_FOR_ARM: &str = "3008.7";
/// Where a 32-bit MSI keeps what `SALT_KEY` holds.
const SALT_KEY_32: &str = r"SOFTWARE\WOW6432Node\Salt Project\Salt";

pub struct Setup;

impl Installer for Setup {
    fn name(&self) -> &'static str {
        "windows"
    }

    fn file_name(&self, version: &str, arch: &str) -> Option<String> {
        // Earlier releases have one for AMD64 alone, which runs in Windows' emulator. Later ones refuse to.
        let is_before_arm =
            Version::of_package(version).is_some_and(|it| Some(it) < Version::of_package(FIRST_FOR_ARM));
        let machine = match arch {
            "aarch64" if !is_before_arm => "ARM64",
            "aarch64" | "x86_64" => "AMD64",
            _ => return None,
        };
        Some(format!("Salt-Minion-{version}-Py3-{machine}-Setup.exe"))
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
        // The installer would remove an MSI itself, and with it whatever that takes along.
        actions.extend(remove_msi(context, product_code().as_deref()));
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
        let msi = product_code();
        let mut actions = remove_msi(context, msi.as_deref());
        if msi.is_none() && context.disk.exists(home.join("uninst.exe")) {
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

/// That of the vendor's MSI, if Salt came from one.
fn product_code() -> Option<String> {
    entry().ok().flatten().map(|entry| entry.key).filter(|key| key.starts_with('{'))
}

/// An MSI deletes Salt's whole root if it finds `REMOVE_CONFIG` in Salt's key. Before 3006.26 it deletes `srv` and `var`
/// in any case, so those stand aside meanwhile. Without an MSI, this puts back what an interrupted run has left aside.
fn remove_msi(context: &Context, product_code: Option<&str>) -> Vec<Action> {
    let Context { layout, disk, .. } = context;
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for folder in ["srv", "var"].map(|name| layout.usual.root.join(name)) {
        let aside = folder.with_extension("minion-bootstrap");
        if !disk.exists(&aside) {
            if product_code.is_none() || !disk.exists(&folder) {
                continue;
            }
            before.push(Action::Rename { from: folder.clone(), to: aside.clone() });
        }
        after.extend([Action::Remove(folder.clone()), Action::Rename { from: aside, to: folder }]);
    }
    let Some(code) = product_code else { return after };
    before.extend([SALT_KEY, SALT_KEY_32].map(|key| Change::RemoveKey(key).into()));
    before.extend(set_places(SALT_KEY, layout).map(Action::from));
    let program = Path::new(&env::variable("SystemRoot").unwrap_or_default()).join(r"System32\msiexec.exe");
    let remove = Command::new(program).args(["/x", code, "/qn", "/norestart"]);
    before.push(remove.also_fine(MSI_WANTS_REBOOT).uninterruptible().into());
    [before, after].concat()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::access::Access;
    use crate::model::daemon::Daemon;
    use crate::model::distro;
    use crate::model::service::Service;

    fn removal(files: &[&str], product_code: Option<&str>) -> Vec<String> {
        let layout = Layout::new(distro::ALL.iter().find(|distro| distro.ids[0] == "windows").unwrap(), None, None);
        let files: Vec<_> = files.iter().map(|file| Action::write(layout.at(file), "", Access::Everyone)).collect();
        let command = Command::new("salt-minion");
        let minion = Service { daemon: Daemon::Minion, name: "salt-minion".into(), proxy_id: None, command };
        let disk = Disk::default().after(&files);
        let context = Context { layout: &layout, disk: &disk, minion, is_whole: true, scratch: "/scratch".as_ref() };
        let root = layout.usual.root.display().to_string();
        remove_msi(&context, product_code).iter().map(|action| action.to_string().replace(&root, "")).collect()
    }

    #[test]
    fn an_msi_is_removed_without_the_order_to_delete_the_root_and_with_the_data_out_of_its_reach() {
        let actions = removal(&["/srv/top.sls"], Some("{1}"));
        let (before, after) = actions.split_at(actions.iter().position(|line| line.contains("/x '{1}'")).unwrap());
        assert_eq!(before[..2], ["rename /srv to /srv.minion-bootstrap".into(), format!(r"remove HKLM\{SALT_KEY}")]);
        assert_eq!(after.last().unwrap(), "rename /srv.minion-bootstrap to /srv");
    }

    #[test]
    fn what_an_interrupted_removal_left_aside_comes_back() {
        assert_eq!(
            removal(&["/var.minion-bootstrap/log"], None),
            ["remove /var", "rename /var.minion-bootstrap to /var"]
        );
        assert_eq!(removal(&["/var/log"], None), [""; 0]);
    }

    #[test]
    fn a_machine_with_arm_gets_its_own_installer_where_there_is_one() {
        assert_eq!(Setup.file_name("3008.7", "aarch64").unwrap(), "Salt-Minion-3008.7-Py3-ARM64-Setup.exe");
        assert_eq!(Setup.file_name("3007.17", "aarch64").unwrap(), "Salt-Minion-3007.17-Py3-AMD64-Setup.exe");
    }
}
