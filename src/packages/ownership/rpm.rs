//! Reads what `rpm.sh` prints.

use super::{Names, Records};

pub fn parse(output: &str) -> Records {
    let mut records = Records::default();
    let mut removed = Names::new();
    for line in output.lines() {
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["needs", name, need] => {
                // Every name in a rich dependency, such as `(a or b)`, counts as needed.
                let words = if need.starts_with('(') { need.split(['(', ' ', ')']).collect() } else { vec![need] };
                records.needs.entry(name.into()).or_default().extend(words.into_iter().map(|word| vec![word.into()]));
            }
            ["gives" | "file", name, given] => {
                _ = records.providers.entry(given.into()).or_default().insert(name.into())
            }
            ["time", name, time] => _ = records.installed_at.insert(name.into(), time.into()),
            _ => (),
        }
        if let Some((_, package)) = line.split_once(" Installed: ") {
            let without_epoch = package.split_once(':').filter(|(epoch, _)| epoch.parse::<u32>().is_ok());
            let name = without_epoch.map_or(package, |(_, rest)| rest).rsplitn(3, '-').nth(2);
            records.logged.extend(name.map(|name| (name.into(), line.into())));
        }
        // zypper logs an upgrade as an install, so only the first one after a removal counts.
        match line.split('|').collect::<Vec<_>>()[..] {
            [_, "remove ", name] => _ = removed.insert(name.into()),
            [_, "install", name] if removed.remove(name) => _ = records.logged.insert(name.into(), line.into()),
            _ => (),
        }
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_install_counts_in_each_kind_of_log() {
        let records = parse(
            "Jan 01 10:00:00 Installed: 2:vim-common-7.4-1.el7.x86_64\n\
             2030-01-01T10:00:00+0000 SUBDEBUG Installed: salt-minion-1:3008.1-0.x86_64\n\
             2030-01-01 10:00:00|install|hello\n2030-01-02 10:00:00|install|hello\n\
             2030-01-03 10:00:00|remove |salt\n2030-01-04 10:00:00|install|salt\n2030-01-05 10:00:00|install|salt\n",
        );
        assert_eq!(Vec::from_iter(records.logged.keys()), ["salt", "salt-minion", "vim-common"]);
        assert!(records.logged["salt"].starts_with("2030-01-04"));
    }
}
