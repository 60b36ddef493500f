//! Configuration folders as people write them, mistakes included. Nothing here knows what they should mean.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use fastrand::Rng;

/// Contents, by their path within `etc/salt`.
pub type Folder = BTreeMap<String, Vec<u8>>;

#[rustfmt::skip]
const IDS: &[&str] = &[
    "web1", "Web1.Example.Test", "web.example.test", "web.", "'010'", "010", "0x1F", "0b11", "-07", "089", "1_000",
    "12:30", "1:2:3:4:5:6:7:8", "1.10", "1e3", "1.0e+3", "1:30.5", "192.0.2.1", "2026-12-25", "yes", "Off", "n", "~",
    "", "''", "!!str 007", "!!int '7'", "!!float 7", "! 7", "\"w\\xe9b\"", "東京", "'it''s'", "web # one", ">-\n  web\n  one",
    "[a]", ".inf", "99999999999999999999", "sdb://vault/id",
];
#[rustfmt::skip]
const MASTERS: &[&str] = &[
    "salt", "a", "b.example.test:4507", "192.0.2.1", "::1", "'[::1]:4506'", "2001:db8::1", "[a]", "[b, c]", "[c, a, a]",
    "[]", "\n  - a\n  - d", "\n- e", "[\nf,\ng\n]", "!!seq [h]", "1:2:3:4:5:6:7:8", "", "[a, 5]", "sdb://vault/master",
];
const USERS: &[&str] =
    &["root", "salt", "ubuntu", "'salt'", "\"no\"", "!!str on", "www-data", "1000", "sdb://env/USER"];
const SWITCHES: &[&str] = &["true", "False", "yes", "off", "0", "1", "'no'", "''", ""];
#[rustfmt::skip]
const INCLUDES: &[&str] = &[
    "extra/*.conf", "extra/one.conf", "[extra/two.conf, extra/one.conf]", "extra/???.conf", "extra/[!o]*", "'*/t[a-z]o.conf'",
    "extra/**.conf", "extra/.*", "extra/[one.conf", "../extra/*.conf", "../extra/one.conf", "two.conf", "missing", "[]", "",
    "PREFIX/etc/salt/extra/*", "[minion.d/*.conf, extra/*]", "minion.d/*",
];
/// Settings that do not bear on the id, the masters or the user.
#[rustfmt::skip]
const OTHERS: &[&str] = &[
    "log_level: info", "log_dir: /var/log/other", "log_file:", "mode: 0755", "since: 2026-13-45", "key: !!binary a1b2c3",
    "roles: !!set {web, db}", "order: !!omap [a: 1, b: 2]", "motd: |\n  id: inside\n  master: inside", "? long\n: key",
    "grains:\n  id: nested\n  user: nested\n  master: [nested]", "tabbed:\tvalue", "name: !!python/unicode x", "=: sign",
    "1: one", "# master: commented", "schedule: {}", "text: \"two\n  lines\"", "worker_threads: 4", "hash_type: SHA512",
];
#[rustfmt::skip]
const MISTAKES: &[&str] = &[
    "master: {{ ip }}", "pass: !abc", "pass: *abc", "pass: @abc", "pass: %abc", "pass: `abc", "a: b: c", "a: [1, 2", "a: 'open",
    "a: \"\\q\"", "a:\n\tb: 1", "a:\n    b: 1\n  c: 2", "master:salt", "- item", "---\nsecond: 1", "a: 1\na: 2", "a: {1: x, 01: y}",
    "a: {true: x, 1.0: y}", "a: !!python/tuple [12, 4]", "a: =", "a: <<", "<<: 5", "a: !!int x", "a: 0x_", "a: !!bool maybe",
    "a: &same 1\nb: &same 2", "[a]: 1", "a: \u{1b}[0m", "{% if x %}", "include: 5", "include: [[a]]", "hash_type: 5",
    "append_domain:", "cachedir: [a]", "pki_dir:", "log_dir: 5", "log_file: 5", "fileserver_backend:", "worker_threads: '5'",
    "external_auth:", "a: !!omap [1]", "a: !!binary a", "signing_algorithm: none",
];

fn one_of<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn percent(random: &mut Rng, chance: u8) -> bool {
    random.u8(..100) < chance
}

/// Entries of a map, each with a key of its own.
fn entries(random: &mut Rng, may_include: bool) -> Vec<String> {
    let settings: [(&str, u8, &[&str]); 13] = [
        ("id", 30, IDS),
        ("master", 50, MASTERS),
        ("user", 25, USERS),
        ("append_domain", 8, &["example.test", "test", "''", "1"]),
        ("minion_id_caching", 4, SWITCHES),
        ("minion_id_lowercase", 4, SWITCHES),
        ("minion_id_remove_domain", 4, &["true", "example.test"]),
        ("id_function", 3, &["network.get_hostname"]),
        ("file_client", 8, &["local", "local", "remote"]),
        ("use_master_when_local", 8, SWITCHES),
        ("master_type", 6, &["str", "failover", "disable", "func"]),
        ("discovery", 1, &["true", "false"]),
        ("include", if may_include { 25 } else { 3 }, INCLUDES),
    ];
    let mut entries = Vec::new();
    for (key, chance, values) in settings {
        if percent(random, chance) {
            let key = one_of(random, &["KEY", "KEY", "KEY", "'KEY'", "\"KEY\" "]).replace("KEY", key);
            entries.push(format!("{key}: {}", one_of(random, values)));
        }
    }
    entries.extend(percent(random, 50).then(|| one_of(random, OTHERS).into()));
    random.shuffle(&mut entries);
    entries
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

/// Anchored maps, and the lines that merge them into the top level.
fn merges(random: &mut Rng) -> String {
    let mut anchored =
        |name| format!("{name}: &{name}\n  in_{name}: 1\n{}", indented(&entries(random, false).join("\n")));
    let anchors = anchored("first") + &anchored("second");
    let uses =
        ["<<: *first", "<<: *first\n<<: *second", "<<: [*second, *first]", "third: &third {<<: *first}\n<<: *third"];
    format!("{anchors}{}\n", one_of(random, &uses))
}

fn file(random: &mut Rng, may_include: bool, fixed_lines: &str) -> Vec<u8> {
    let mut text = fixed_lines.to_string();
    if percent(random, 12) {
        text += &merges(random);
    }
    text.extend(entries(random, may_include).into_iter().map(|entry| entry + "\n"));
    if percent(random, 5) {
        text += one_of(random, MISTAKES);
    }
    match random.u8(..100) {
        0..5 => text.replace('\n', "\r\n").into(),
        5..8 => format!("\u{feff}{text}").into(),
        8..12 => format!("%YAML 1.1\n---\n{text}\n...\n").into(),
        12..15 => indented(&text).into(),
        15..18 => text.trim_end().into(),
        18 if fixed_lines.is_empty() => r#"{"id": 1e3, "master": ["j", "a"], "user": "json"}"#.into(),
        19 if random.bool() => [text.as_bytes(), b"\n# Bogot\xe1\n"].concat(),
        _ => text.into(),
    }
}

/// `prefix` is where it will lie.
pub fn generate(random: &mut Rng, prefix: &str) -> Folder {
    let mut folder = Folder::new();
    let daemons: &[&str] = if percent(random, 20) { &["minion", "master"] } else { &["minion"] };
    for daemon in daemons {
        // With other drop-ins than ours, the main file has to say where the prefix is.
        let elsewhere = format!("root_dir: {prefix}\ndefault_include: {}\n", one_of(random, INCLUDES));
        let fixed_lines = if percent(random, 10) { &elsewhere } else { "" };
        folder.insert(daemon.to_string(), file(random, true, fixed_lines));
        for name in ["10-a.conf", "9-b.conf", "Z.conf", "_schedule.conf", ".hidden.conf", "old.conf.bak"] {
            if percent(random, 22) {
                folder.insert(format!("{daemon}.d/{name}"), file(random, true, ""));
            }
        }
    }
    for name in ["extra/one.conf", "extra/two.conf", "extra/.three.conf", "extra/[one.conf"] {
        if percent(random, 45) {
            folder.insert(name.into(), file(random, false, ""));
        }
    }
    if percent(random, 20) {
        let lines = if percent(random, 30) { MISTAKES } else { OTHERS };
        folder.insert("grains".into(), format!("role: web\n{}\n", one_of(random, lines)).into());
    }
    if percent(random, 60) {
        let ids = [
            "cached",
            "cached\n",
            " Cached.Example.Test \r\nmore\n",
            "\u{feff}cached\n",
            "localhost\n",
            "\ncached",
            "010",
        ];
        folder.insert("minion_id".into(), one_of(random, &ids).into());
    }
    if percent(random, 1) {
        folder.insert("minion_id".into(), b"\xff\xfew\0e\0b\0".into());
    }
    for contents in folder.values_mut() {
        if let Ok(text) = str::from_utf8(contents) {
            *contents = text.replace("PREFIX", prefix).into();
        }
    }
    folder
}

/// Each file in Salt's `conf` as it is, and each example that the daemons' own files show in a comment, by itself.
pub fn from_samples(conf: &Path) -> Vec<Folder> {
    let mut folders = Vec::new();
    for sample in walkdir::WalkDir::new(conf).sort_by_file_name().into_iter().map(Result::unwrap) {
        let Ok(text) = fs::read_to_string(sample.path()) else { continue };
        let name = if sample.file_name() == "master" { "master" } else { "minion" };
        let is_daemons_own = sample.depth() == 1 && sample.file_name() == name;
        let texts = examples(&text).into_iter().filter(|_| is_daemons_own).chain([text]);
        folders.extend(texts.map(|text| Folder::from([(name.into(), text.into())])));
    }
    folders
}

fn examples(sample: &str) -> Vec<String> {
    let mut examples: Vec<String> = Vec::new();
    let mut is_open = false;
    for line in sample.lines().map(|line| line.strip_prefix('#').unwrap_or_default()) {
        let key = line.split_once(':').map_or("", |(key, _)| key);
        let begins = !key.is_empty() && key.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
        if begins {
            examples.push(String::new());
        }
        is_open = begins || (is_open && line.starts_with("  "));
        if let Some(example) = examples.last_mut().filter(|_| is_open) {
            *example += &format!("{line}\n");
        }
    }
    examples
}
