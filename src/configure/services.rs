//! Refuses a configuration that does not fit the services which are to run with it.

use std::path::Path;

use anyhow::Result;

use super::advice;
use super::draft::Draft;
use crate::base::problem::refusal;
use crate::daemons::access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::step;

impl Draft<'_> {
    pub(super) fn check_services_read_our_folder(&self, packaged: bool) -> Result<()> {
        let (request, host) = (self.situation.request, self.situation.host);
        if let Some(message) = advice::other_folder(host).filter(|_| self.changed.contains(&Daemon::Minion)) {
            return Err(refusal(message, "configure the folder that it reads, or take that folder out of its service"));
        }
        let (ours, usual) = (&host.layout.config, &host.layout.usual.config);
        if !packaged || ours == usual || host.disk.is_same_file(ours, usual) {
            return Ok(());
        }
        let is_concerned = |daemon: &Daemon| request.wants(*daemon) && (request.installs() || host.has(*daemon));
        match Daemon::ALL.into_iter().filter(is_concerned).find(|daemon| !self.is_sent_to(*daemon, ours)) {
            Some(daemon) => Err(refusal(
                format!("the packaged {} reads {}, not BS_SALT_ETC_DIR", daemon.program(), usual.display()),
                "unset that variable, use the type `tarball`, or set SALT_CONFIG_DIR in the service first",
            )),
            None => Ok(()),
        }
    }

    /// Whether the host's owner has pointed a packaged service at this folder.
    fn is_sent_to(&self, daemon: Daemon, folder: &Path) -> bool {
        let host = self.situation.host;
        let (name, unit) = (daemon.program(), format!("/etc/systemd/system/{}.service", daemon.program()));
        let variables = ["default", "sysconfig", "conf.d"].map(|place| Path::new("/etc").join(place).join(name));
        let mut files = host.disk.list(format!("{unit}.d")).into_iter().chain([unit.into()]).chain(variables);
        let names_folder = |text: String| {
            let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            lines.flat_map(|line| line.split([' ', '=', '"', '\''])).any(|word| Path::new(word) == folder)
        };
        let runs_with_it = daemon == Daemon::Minion && host.minion_folder.as_deref() == Some(folder);
        runs_with_it
            || host.state(daemon).folder.as_deref() == Some(folder)
            || files.any(|file| host.disk.text(file).is_some_and(names_folder))
    }

    /// `--no-enable` is for images, and a host whose minion has made its key needs more than that.
    pub(super) fn check_fit_for_an_image(&self) -> Result<()> {
        let (request, host) = (self.situation.request, self.situation.host);
        if !request.no_enable || !request.wants(Daemon::Minion) {
            return Ok(());
        }
        let pki = host.settings(Daemon::Minion).pki();
        let key = pki.join("minion.pem");
        let was_given = host.receipt.written.contains_key(&key) && !host.disk.exists(pki.join("minion_master.pub"));
        if host.disk.exists(&key) && !was_given {
            return Err(refusal(
                "--no-enable is for images, and this host has a minion's key, which every clone would share",
                format!("leave --no-enable out, and run `{}` as the last step", host.layout.own_command("seal")),
            ));
        }
        Ok(())
    }

    /// A daemon that never runs as root may still write its settings and make links. We must not lend it our rights.
    pub(super) fn check_writes_stay_in_bounds(&self) -> Result<()> {
        let host = self.situation.host;
        for daemon in [Daemon::Minion, Daemon::Master] {
            let Some(user) = host.service_user(daemon) else { continue };
            let pki = self.settings(daemon).pki();
            for path in step::actions(&self.steps).filter_map(Action::tracked_path) {
                let is_key = path.starts_with(&pki) && !path.starts_with(self.path(&format!("{}.d", daemon.name())));
                if !access::is_in_bounds(host, daemon, path, is_key) {
                    let message = format!(
                        "{} runs as {user}, and a link or a setting which that user can change leads {} out of its folders",
                        daemon.program(),
                        path.display()
                    );
                    return Err(refusal(
                        message,
                        format!("check that path; if it is right, give its folder to {user}"),
                    ));
                }
            }
        }
        Ok(())
    }
}
