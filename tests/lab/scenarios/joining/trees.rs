//! Trees in the shapes that public repositories have. `--apply` must leave the files that a careful `salt-call` does.

use crate::harness::Host;

const FILES: &[(&str, &str)] = &[
    ("states/top.sls", "base:\n  '*': [ntp, ssh, role, site, tuning]\nprod:\n  '*': [release]\n"),
    // Formulas beside the tree: one in a folder of its own, and one behind a link.
    ("ntp-formula/ntp/map.jinja", "{% set server = 'time.example.com' %}\n"),
    (
        "ntp-formula/ntp/init.sls",
        "{% from 'ntp/map.jinja' import server %}\n/out/ntp:\n  file.managed: [contents: {{ server }}]\n",
    ),
    ("vendor/ssh/init.sls", "/out/ssh:\n  file.managed: [contents: no passwords]\n"),
    // A second environment, from the host's own configuration.
    ("prod/release.sls", "/out/release:\n  file.managed: [contents: {{ saltenv }}]\n"),
    ("given/minion", "file_roots:\n  prod: [/build/prod]\n"),
    // Pillar that needs the tree's own grain and module.
    ("states/_grains/role.py", "def role():\n    return {'role': 'web'}\n"),
    ("states/_modules/words.py", "def loud(word):\n    return word.upper()\n"),
    ("pillar/top.sls", "base:\n  '*': [role]\n"),
    ("pillar/role.sls", "title: {{ salt['words.loud'](grains['role']) }}\n"),
    ("states/role.sls", "/out/role:\n  file.managed: [contents_pillar: title]\n"),
    // Modes, links and empty folders.
    (
        "states/site/init.sls",
        "/out/site:\n  file.recurse:\n    - source: salt://site/files\n    - file_mode: keep\n    \
         - keep_symlinks: true\n    - include_empty: true\n",
    ),
    ("states/site/files/key", "private"),
    ("states/site/files/run", "#!/bin/sh\n"),
    // A state that reconfigures the minion.
    ("states/tuning.sls", "/etc/salt/minion.d/tuning.conf:\n  file.managed: [contents: 'recon_max: 4000']\n"),
];

const BY_HAND: &str = "file_client: local\n\
    file_roots: {base: [/build/states, /build/ntp-formula], prod: [/build/prod]}\n\
    pillar_roots: {base: [/build/pillar]}\n";

fn files_left(host: &Host) -> String {
    let places = "/out /etc/salt/minion.d/tuning.conf";
    host.sh(&format!("(find {places} -printf '%p %y %m %u %l\\n'; grep -r . {places}) | LC_ALL=C sort"))
}

#[test]
fn apply_leaves_the_files_that_salt_call_does_by_hand_and_no_id() {
    let host = Host::boot("debian-12", &["--init", "sleep infinity"]);
    FILES.iter().for_each(|(name, text)| host.write(&format!("/build/{name}"), text));
    host.sh("mkdir /out && cd /build/states && ln -s ../vendor/ssh && cd site/files && mkdir empty && chmod 600 key \
        && chmod 750 run && ln -s run start && ln -s nowhere dangling");
    let trees = "--states /build/states --formula /build/ntp-formula --pillar /build/pillar";

    // Unlike the highstate, named states sync nothing by themselves.
    host.install(&format!("--no-enable -c /build/given {trees} --apply=role,site stable"));
    host.write("/build/states/site/files/added", "just now");
    host.bootstrap(&format!("-C --no-enable {trees} --apply")).succeeds();

    assert!(!host.has("/etc/salt/minion_id"));
    let ours = files_left(&host);
    for line in
        ["/out/role:WEB", "/out/release:prod", "/out/site/key f 600", "/out/site/added:", "start l 777 root run"]
    {
        assert!(ours.contains(line), "no {line:?} in:\n{ours}");
    }
    host.sh("rm -r /out/* /etc/salt/minion.d/* /var/cache/salt/minion");
    host.write("/etc/salt/minion", BY_HAND);
    host.sh("salt-call saltutil.sync_all && salt-call state.apply");
    assert_eq!(ours, files_left(&host));
}
