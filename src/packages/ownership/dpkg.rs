//! Reads what `dpkg.sh` prints.

use std::collections::BTreeMap;

use super::Records;

/// The options by which apt's history tells our commands from others.
const OUR_OPTIONS: &str = "DPkg::Options::=--force-confold -o DPkg::Use-Pty=0";

/// One run of apt. Its times are local ones, spelled as in dpkg's log, so that they compare as text.
#[derive(Default)]
struct Transaction {
    start: String,
    end: Option<String>,
    is_ours: bool,
}

pub fn parse(output: &str) -> Records {
    let mut records = Records::default();
    let mut transactions: Vec<Transaction> = Vec::new();
    let mut last_installed_in: BTreeMap<String, usize> = BTreeMap::new();
    for line in output.lines() {
        if let ["package", name, provides, needs] = line.split('\t').collect::<Vec<_>>()[..] {
            for provided in provides.split(',').filter_map(name_in) {
                records.providers.entry(provided).or_default().insert(name.into());
            }
            let needs = needs.split(',').map(|need| need.split('|').filter_map(name_in).collect());
            records.needs.entry(name.into()).or_default().extend(needs);
        } else if let Some(name) = line.strip_prefix("hold\t") {
            records.on_hold.insert(name.into());
        } else if let [_, _, "install", package, ..] = line.split(' ').collect::<Vec<_>>()[..] {
            records.logged.extend(name_in(package).map(|name| (name, line.into())));
        }
        let time = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        match (line.split_once(": "), transactions.last_mut()) {
            (Some(("Start-Date", start)), _) => {
                transactions.push(Transaction { start: time(start), ..Transaction::default() })
            }
            (Some(("End-Date", end)), Some(last)) => last.end = Some(time(end)),
            (Some(("Commandline", command)), Some(last)) => last.is_ours = command.contains(OUR_OPTIONS),
            (Some(("Install", packages)), Some(_)) => {
                let names = packages.split("), ").filter_map(name_in);
                last_installed_in.extend(names.map(|name| (name, transactions.len() - 1)));
            }
            _ => (),
        }
    }
    for (name, index) in last_installed_in {
        // dpkg alone may have installed the package since, as it does salt-common for us.
        let Transaction { start, end, is_ours } = &transactions[index];
        let time = records.logged.get(&name).and_then(|line| line.get(..start.len()));
        if !is_ours && time.is_some_and(|time| start.as_str() <= time && end.as_deref().is_none_or(|end| time <= end)) {
            records.by_others.insert(name);
        }
    }
    records
}

/// The name in text such as `python3:any (>= 3.9)`.
fn name_in(text: &str) -> Option<String> {
    text.trim().split([' ', ':']).next().filter(|name| !name.is_empty()).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::packages::{Installed, Inventory};

    #[test]
    fn an_install_is_anothers_only_if_their_apt_made_the_last_one() {
        let records = parse(&format!(
            "2030-01-01 10:00:01 install salt-common:amd64 <none> 1\n\
             2030-01-01 10:00:02 install hello:amd64 <none> 1\n\
             2030-01-02 10:00:00 install salt-common:amd64 1 1\n\
             2030-01-02 10:00:05 install salt-minion:amd64 <none> 1\n\
             Start-Date: 2030-01-01  10:00:00\nCommandline: apt-get -y -q install hello\n\
             Install: salt-common:amd64 (1, automatic), hello:amd64 (1)\nEnd-Date: 2030-01-01  10:00:02\n\
             Start-Date: 2030-01-02  10:00:04\nCommandline: apt-get -o {OUR_OPTIONS} install salt-minion\n\
             Install: salt-minion:amd64 (1)\n"
        ));
        assert_eq!(Vec::from_iter(&records.by_others), ["hello"]);
        assert!(records.logged["salt-common"].starts_with("2030-01-02"));
    }

    /// Against the plainest reading: after the removal, every need that was met still is.
    #[test]
    fn what_is_still_needed_leaves_no_package_broken() {
        let mut random = fastrand::Rng::with_seed(11);
        let (mut kept, mut removed) = (0, 0);
        for _ in 0..300 {
            let needs: Vec<Vec<[u8; 2]>> =
                (0..8).map(|_| (0..random.u8(..3)).map(|_| [random.u8(..8), random.u8(..12)]).collect()).collect();
            let line = |(number, needs): (usize, &Vec<[u8; 2]>)| {
                let needs: Vec<_> = needs.iter().map(|[one, other]| format!("v{one} (>= 1) | p{other}:any")).collect();
                format!("package\tp{number}\tv{number} (= 1)\t,{}\n", needs.join(", "))
            };
            let records = parse(&needs.iter().enumerate().map(line).collect::<String>());
            let installed: Inventory = (0..8).map(|number| (format!("p{number}"), Installed::at("1"))).collect();
            let leaving = installed.keys().filter(|_| random.bool()).cloned().collect();

            let needed = records.still_needed(&leaving, &installed);

            let stays = |number: &u8| {
                let name = format!("p{number}");
                *number < 8 && (!leaving.contains(&name) || needed.contains_key(&name))
            };
            for number in (0..8).filter(stays) {
                assert!(needs[usize::from(number)].iter().all(|need| need.iter().any(stays)), "{needs:?} {leaving:?}");
            }
            (kept, removed) = (kept + needed.len(), removed + leaving.len() - needed.len());
        }
        assert!(kept > 100 && removed > 100, "{kept} {removed}");
    }
}
