//! Trees in the shapes that public repositories have. `--apply` must leave the files that a careful `salt-call` does.

use crate::harness::Host;

struct Shape {
    /// Each with its path in `/build`.
    files: &'static [(&'static str, &'static str)],
    /// Finishes the tree, in `/build`.
    script: &'static str,
    /// Ours, beside `--states`.
    options: &'static str,
    /// The same, as someone would put it in the minion's file.
    settings: &'static str,
    /// A line of the result that shows that the shape has had its effect.
    sign: &'static str,
}

const TOP: (&str, &str) = ("states/top.sls", "base:\n  '*': [site]\n");
const ONE_ROOT: &str = "file_roots: {base: [/build/states]}\n";

const FORMULAS: Shape = Shape {
    files: &[
        TOP,
        ("states/site.sls", "include: [ntp, ssh]\n"),
        ("ntp-formula/ntp/map.jinja", "{% set server = 'time.example.com' %}\n"),
        (
            "ntp-formula/ntp/init.sls",
            "{% from 'ntp/map.jinja' import server %}\n/out/ntp:\n  file.managed: [contents: {{ server }}]\n",
        ),
        ("vendor/ssh/init.sls", "/out/ssh:\n  file.managed: [contents: no passwords]\n"),
    ],
    script: "ln -s ../vendor/ssh states/ssh",
    options: "--formula /build/ntp-formula --apply",
    settings: "file_roots: {base: [/build/states, /build/ntp-formula]}\n",
    sign: "/out/ntp:time.example.com",
};

const ENVIRONMENTS: Shape = Shape {
    files: &[
        ("states/top.sls", "base:\n  '*': [site]\nprod:\n  '*': [release]\n"),
        ("states/site.sls", "/out/site:\n  file.managed: [contents: {{ saltenv }}]\n"),
        ("prod/release.sls", "/out/release:\n  file.managed: [contents: {{ saltenv }}]\n"),
        ("given/minion", "file_roots:\n  prod: [/build/prod]\n"),
    ],
    script: "",
    options: "-c /build/given --apply",
    settings: "file_roots: {base: [/build/states], prod: [/build/prod]}\n",
    sign: "/out/release:prod",
};

const CUSTOM_GRAINS: Shape = Shape {
    files: &[
        TOP,
        ("states/_grains/role.py", "def role():\n    return {'role': 'web'}\n"),
        ("states/_modules/words.py", "def loud(word):\n    return word.upper()\n"),
        ("pillar/top.sls", "base:\n  'role:web': [match: grain, role]\n"),
        ("pillar/role.sls", "title: {{ salt['words.loud'](grains['role']) }}\n"),
        ("states/site.sls", "/out/role:\n  file.managed: [contents_pillar: title]\n"),
    ],
    script: "",
    // Unlike the highstate, named states sync nothing by themselves.
    options: "--pillar /build/pillar --apply=site",
    settings: "file_roots: {base: [/build/states]}\npillar_roots: {base: [/build/pillar]}\n",
    sign: "/out/role:WEB",
};

const RECURSE: Shape = Shape {
    files: &[
        TOP,
        (
            "states/site/init.sls",
            "/out/site:\n  file.recurse:\n    - source: salt://site/files\n    - file_mode: keep\n    \
             - keep_symlinks: true\n    - include_empty: true\n",
        ),
        ("states/site/files/key", "private"),
        ("states/site/files/run", "#!/bin/sh\n"),
    ],
    script: "cd states/site/files && mkdir empty && chmod 600 key && chmod 750 run && ln -s run start && ln -s no dangling",
    options: "--apply",
    settings: ONE_ROOT,
    sign: "/out/site/key f 600",
};

const RECONFIGURES: Shape = Shape {
    files: &[
        TOP,
        (
            "states/site.sls",
            "/etc/salt/minion.d/tuning.conf:\n  file.managed: [contents: 'recon_max: 4000']\n\
             tier:\n  grains.present: [value: .inf]\n",
        ),
    ],
    script: "",
    options: "--apply",
    settings: ONE_ROOT,
    sign: "tuning.conf:recon_max: 4000",
};

fn files_left(host: &Host) -> String {
    let places = "$(ls -d /out /etc/salt/minion.d/tuning.conf /etc/salt/grains 2>/dev/null)";
    host.sh(&format!("(find {places} -printf '%p %y %m %u %l\\n'; grep -Hr . {places}) | LC_ALL=C sort"))
}

#[test]
fn apply_leaves_the_files_that_salt_call_does_by_hand_on_another_host_and_no_id() {
    let [ours, theirs] = [(); 2].map(|()| Host::boot("debian-12", &["--init", "sleep infinity"]));
    ours.install("--no-enable stable");
    theirs.apt_install_salt("slim", "salt-minion");

    for shape in [FORMULAS, CUSTOM_GRAINS, RECURSE, RECONFIGURES, ENVIRONMENTS] {
        for host in [&ours, &theirs] {
            host.sh("rm -rf /build /out /etc/salt/grains /etc/salt/minion.d/tuning.conf && mkdir /out");
            shape.files.iter().for_each(|(name, text)| host.write(&format!("/build/{name}"), text));
            host.sh(&format!("cd /build; {}", shape.script));
        }
        // Salt would still go by its list of the last tree's files, which is seconds old.
        ours.bootstrap(&format!("-C --no-enable --states /build/states {}", shape.options)).succeeds();
        theirs.write("/etc/salt/minion", format!("file_client: local\n{}", shape.settings));
        theirs.sh("rm -rf /var/cache/salt/minion && salt-call saltutil.sync_all && salt-call state.apply");

        let left = files_left(&ours);
        assert!(left.contains(shape.sign), "no {:?} in:\n{left}", shape.sign);
        assert_eq!(left, files_left(&theirs));
        assert!(!ours.has("/etc/salt/minion_id"));
    }
}
