//! What a person should know about the configuration that will be in force.

use anyhow::Result;

use super::Situation;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::model::daemon::Daemon;
use crate::model::receipt::Form;
use crate::os::Disk;
use crate::salt::Settings;

/// `disk` is as the configuration leaves it.
pub fn on(situation: &Situation, disk: &Disk, form: Option<Form>) -> Result<Vec<String>> {
    let Situation { request, host, .. } = situation;
    let settings = |daemon| host.settings_on(disk, daemon);
    let mut warnings = Vec::from_iter(host.system.end_of_life.clone());
    if request.wants(Daemon::Minion) {
        let minion = settings(Daemon::Minion);
        if request.wait.is_some() && minion.is_masterless() {
            return Err(masterless_cannot_wait());
        }
        warnings.extend(
            [on_id(situation, &minion), on_masters(situation, &minion), on_cached_key(situation, disk, &minion)]
                .into_iter()
                .flatten(),
        );
        if minion.text("file_client").as_deref() == Some("local") && !minion.is_masterless() {
            let masters = listing(minion.masters());
            warnings.push(format!("with `file_client: local` the minion still connects to {masters}; `master_type: disable` makes it masterless"));
        }
    }
    let master = settings(Daemon::Master);
    if request.wants(Daemon::Syndic) && master.texts("syndic_master").is_empty() {
        warnings.push("no syndic_master is set, so the syndic will look for Salt's default, masterofmasters".into());
    }
    let packaged = form == Some(Form::Packages);
    if packaged && request.master_config.is_some() && master.text("user").is_none() {
        warnings.push(
            r#"-J sets no user, so the master will run as root; add "user": "salt" for the packaged default"#.into(),
        );
    }
    if packaged && host.layout.config != host.system.distro.config_dir {
        let usual = host.system.distro.config_dir.display();
        warnings.push(format!(
            "packaged daemons read {usual}, not BS_SALT_ETC_DIR, unless their service sets SALT_CONFIG_DIR"
        ));
    }
    Ok(warnings)
}

pub fn masterless_cannot_wait() -> anyhow::Error {
    refusal("--wait needs a master, and this minion is masterless (master_type: disable)", "leave --wait out")
}

fn on_id(situation: &Situation, minion: &Settings) -> Option<String> {
    let (given, winner) = (situation.request.id.as_ref()?, minion.id()?);
    let file = minion.setters("id").last()?.display();
    (*given != winner).then(|| format!("the id is {winner}, not {given}: `id` in {file} wins over -i"))
}

fn on_masters(situation: &Situation, minion: &Settings) -> Option<String> {
    let request = situation.request;
    let in_main = minion.texts_in(&situation.host.layout.config.join("minion"), "master");
    let main_was_given =
        request.minion_config.is_some() || request.config_inputs.is_some() || !request.masters.is_empty();
    let in_force = minion.masters();
    let overruled = [request.masters.clone(), if main_was_given { in_main } else { Vec::new() }];
    let loser = overruled.into_iter().find(|masters| !masters.is_empty() && *masters != in_force)?;
    if minion.is_masterless() {
        return Some(format!("{} will not be used: `master_type: disable` wins", listing(loser)));
    }
    let file = minion.setters("master").last()?.display();
    Some(format!("the master is {}, not {}: `master` in {file} wins", listing(in_force), listing(loser)))
}

fn on_cached_key(situation: &Situation, disk: &Disk, minion: &Settings) -> Option<String> {
    let (before, after) = (situation.host.settings(Daemon::Minion).masters(), minion.masters());
    let moves = after.iter().any(|master| !before.contains(master));
    (moves && situation.request.master_finger.is_none() && disk.exists(minion.pki().join("minion_master.pub"))).then(|| {
        format!(
            "the key of the old master, {}, is cached, and the minion will not trust {} unless it has the same key; \
             if it has not, run again with --master-finger and its fingerprint, from `salt-key -F master`",
            listing(before),
            listing(after),
        )
    })
}
