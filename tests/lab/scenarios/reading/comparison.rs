//! Our reading of thousands of configuration folders, beside Salt's own.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::folders::{self, Folder};
use crate::harness::{Host, built};

const GENERATED: usize = 2000;
const PLACE: &str = "/root/cases";

fn packed(folders: &[Folder]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (number, folder) in folders.iter().enumerate() {
        for (name, contents) in folder {
            let mut header = tar::Header::new_gnu();
            header.set_size(contents.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("{number}/etc/salt/{name}"), &contents[..]).unwrap();
        }
    }
    archive.into_inner().unwrap()
}

/// For each thing that is compared: how it came out, or the two readings if they differ.
fn compare(status: i64, ours: &Value, salt: &Value) -> Vec<(&'static str, Result<&'static str, String>)> {
    let differ = |ours: &Value, salt: &Value| Err(format!("we say {ours}, Salt {salt}"));
    let warns = |words: &str| {
        ours["warnings"].as_array().is_some_and(|all| all.iter().any(|text| text.as_str().unwrap().contains(words)))
    };
    let loads = match (status, salt["loads"] == true) {
        (0, true) => Ok("both load it"),
        (2, false) => Ok("both refuse it"),
        (0, false) if warns("cannot tell whether Salt") => Ok("we cannot tell"),
        _ => differ(ours, salt),
    };
    let mut outcomes = vec![("loading", loads)];
    if status != 0 || salt["loads"] == false {
        return outcomes;
    }
    let (minion, master) = (&ours["settings"]["minion"], &ours["settings"]["master"]);
    for (field, our_value, doubt) in [
        ("skips a file", &json!(warns("Salt will skip")), "cannot tell whether Salt"),
        ("id", &minion["id"], "cannot tell the minion's id"),
        ("masters", &minion["masters"], "cannot tell the minion's masters"),
        ("user", &minion["user"], "cannot tell the minion's user"),
        ("master's user", &master["user"], "cannot tell the master's user"),
    ] {
        let outcome = match &salt[field] {
            Value::Null if field == "master's user" => continue,
            _ if warns(doubt) && (our_value.is_null() || our_value == false) => Ok("we cannot tell"),
            Value::Null if our_value.is_null() => Ok("left to the host's name"),
            same if same == our_value => Ok("the same"),
            other => differ(our_value, other),
        };
        outcomes.push((field, outcome));
    }
    outcomes
}

#[test]
fn we_and_salt_agree_on_generated_folders_and_on_salts_samples_or_we_say_that_we_cannot_tell() {
    let mut random = fastrand::Rng::with_seed(std::env::var("SEED").map_or(11, |seed| seed.parse().unwrap()));
    let mut folders: Vec<Folder> =
        (0..GENERATED).map(|number| folders::generate(&mut random, &format!("{PLACE}/{number}"))).collect();
    folders.extend(folders::from_samples(&built("release").join("source/conf")));
    let host = Host::debian();
    host.write("/root/cases.tar", packed(&folders));
    host.write("/root/ask_ours.sh", include_str!("ask_ours.sh"));
    host.write("/root/ask_salt.py", include_str!("ask_salt.py"));
    // In memory, since the many small writes would otherwise take half of the time.
    host.sh(&format!("mkdir {PLACE} && mount -t tmpfs cases {PLACE}"));
    host.sh(&format!("tar -xmf /root/cases.tar -C {PLACE} --no-same-owner"));

    // Ours first: Salt then reads the folder as our run has left it.
    host.sh(&format!("echo {PLACE}/* | xargs -n 200 -P 2 sh /root/ask_ours.sh"));
    let ours = host.sh(&format!("cat {PLACE}/*/ours.json"));
    let salt = host.run(&format!("/lab/runtime/bin/python3 /root/ask_salt.py {PLACE}")).succeeds().json();

    let (mut counts, mut differences) = (BTreeMap::new(), Vec::new());
    for result in serde_json::Deserializer::from_str(&ours).into_iter::<(String, i64, Value)>() {
        let (name, status, ours) = result.unwrap();
        let number: usize = name.parse().unwrap();
        for (field, outcome) in compare(status, &ours, &salt[&name]) {
            let origin = if number < GENERATED { "generated" } else { "samples" };
            *counts.entry((origin, field, *outcome.as_ref().unwrap_or(&"DIFFERENT"))).or_insert(0) += 1;
            let files =
                folders[number].iter().map(|(name, text)| format!("\n{name}: {:?}", String::from_utf8_lossy(text)));
            differences.extend(outcome.err().map(|how| format!("{name}, {field}: {how}{}", files.collect::<String>())));
        }
    }
    counts.iter().for_each(|((origin, field, outcome), count)| println!("{origin}, {field}, {outcome}: {count}"));
    assert!(differences.is_empty(), "{}", differences[..differences.len().min(15)].join("\n\n"));
    let read: usize = counts.iter().filter(|((_, field, _), _)| *field == "loading").map(|(_, count)| count).sum();
    assert_eq!(read, folders.len());
    // Neither doubt nor refusal may be how we pass.
    for field in ["id", "masters", "user"] {
        assert!(counts[&("generated", field, "the same")] > GENERATED / 3, "{field}");
    }
    assert!(counts[&("generated", "loading", "both refuse it")] > GENERATED / 10);
}
