//! Refuses a new version of the master that would turn away minions which the present one serves.

use std::path::Path;

use anyhow::Result;

use super::draft::Draft;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::model::daemon::Daemon;
use crate::model::version::Version;
use crate::os::Disk;

const SETTING: &str = "minimum_auth_version";

/// In each series, the first release whose master asks for protocol 3 unless `SETTING` says otherwise.
const FIRST_TO_DEMAND_3: [&str; 2] = ["3006.17", "3007.9"];
/// In each series, the first release whose minion speaks protocol 3.
const FIRST_TO_SPEAK_3: [&str; 2] = ["3006.12", "3007.4"];
/// Some earlier releases speak protocol 2 as well.
const FIRST_SERIES_TO_SPEAK_2: u32 = 3005;

const MOST_NAMED: usize = 10;

impl Draft<'_> {
    pub(super) fn check_older_minions(&self) -> Result<()> {
        let (situation, host) = (self.situation, self.situation.host);
        if !situation.request.installs() || situation.version_to_keep().is_some() {
            return Ok(());
        }
        let demands_3 =
            |version: &str| Version::of_package(version).is_none_or(|version| reaches(&version, FIRST_TO_DEMAND_3));
        // Of a series, the newest release is taken.
        let exact = situation.wanted().filter(|wanted| !wanted.is_series());
        let will_demand_3 = exact.is_none_or(|wanted| demands_3(&wanted.to_string()));
        let demands_3_now = host.salt.as_ref().is_some_and(|salt| demands_3(&salt.version));
        let is_master = situation.request.wants(Daemon::Master) || host.is_set_up(Daemon::Master);
        let master = self.settings(Daemon::Master);
        if !is_master || !will_demand_3 || demands_3_now || master.place_of(SETTING).is_some() {
            return Ok(());
        }

        // This host's own minion gets the new version too.
        let own_id = host.settings(Daemon::Minion).id().filter(|_| host.has(Daemon::Minion));
        let (cache, mut older) = (master.cache(), Vec::new());
        for key in self.disk.list(master.pki().join("minions")) {
            let id = key.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let Some(version) = cached_version(&self.disk, &cache, &id)
                && !reaches(&version, FIRST_TO_SPEAK_3)
                && own_id.as_ref() != Some(&id)
            {
                older.push((id, version));
            }
        }
        if older.is_empty() {
            return Ok(());
        }
        let needed = if older.iter().all(|(_, version)| version.major() >= FIRST_SERIES_TO_SPEAK_2) { 2 } else { 0 };
        let named = older.iter().take(MOST_NAMED).map(|(id, version)| format!("{id} ({version})"));
        let more = (older.len() > MOST_NAMED).then(|| format!("{} more", older.len() - MOST_NAMED));
        let command = host.layout.own_command(&format!("-C -M -N --set-master {SETTING}={needed}"));
        Err(refusal(
            format!("the new master would shut out {}, whose protocol is too old for it", listing(named.chain(more))),
            format!("first run `{command}`, and unset that once those minions are upgraded"),
        ))
    }
}

fn reaches(version: &Version, first_of_each_series: [&str; 2]) -> bool {
    let firsts = first_of_each_series.into_iter().filter_map(Version::of_package);
    let first = firsts.rev().find(|first| first.major() <= version.major());
    first.is_some_and(|first| *version >= first)
}

/// The grain `saltversion`, from the master's cache as Salt lays it out before 3008.
fn cached_version(disk: &Disk, cache: &Path, id: &str) -> Option<Version> {
    disk.inspect(&cache.join("minions").join(id).join("data.p"), version_in)?
}

/// In MessagePack a short text is a byte of 0xa0 plus its length, and then the text. Grains come before pillar.
fn version_in(packed: &[u8]) -> Option<Version> {
    const KEY: &[u8] = b"\xabsaltversion";
    let start = packed.windows(KEY.len()).position(|bytes| bytes == KEY)? + KEY.len();
    let (header, rest) = packed[start..].split_first()?;
    let text = rest.get(..usize::from(header.checked_sub(0xa0)?))?;
    Version::of_package(str::from_utf8(text).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_series_has_its_own_first_release() {
        let speaks_3 = |version| reaches(&Version::of_package(version).unwrap(), FIRST_TO_SPEAK_3);
        assert!(["3006.12", "3006.30", "3007.4", "3008.0", "3009.0rc1"].into_iter().all(speaks_3));
        assert!(!["3004.2", "3006.9", "3007.0", "3007.3"].into_iter().any(speaks_3));
    }

    #[test]
    fn the_version_is_found_among_other_grains_and_no_damage_makes_that_panic() {
        let packed =
            b"\x82\xa6grains\x82\xafsaltversioninfo\x92\xcd\x0b\xbe\x09\xabsaltversion\xa63006.9\xa6pillar\x80";
        assert_eq!(version_in(packed).unwrap().to_string(), "3006.9");
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5000 {
            let mut damaged = packed[..random.usize(1..=packed.len())].to_vec();
            let place = random.usize(..damaged.len());
            damaged[place] = random.u8(..);
            let has_key = damaged.windows(11).any(|bytes| bytes == b"saltversion");
            assert!(version_in(&damaged).is_none() || has_key);
        }
    }
}
