//! The old script and we, each on a twin of an unusual host. Wherever it ends with a minion that answers, so must we.
//!
//! `LAB_HOSTS` is the number of hosts to sample, or `all`, or some of their names with commas between them.

use std::env;
use std::sync::Mutex;

use crate::harness::{Host, Master, PROGRAM, Proxy, each_of, hosts_at_once, seed, within};

/// A name, the line that makes the host unusual, and the line that runs the installer, which is `$RUN`.
type Unusual = (&'static str, &'static str, &'static str);

const PLAINLY: &str = "$RUN";
const HOSTS: &[Unusual] = &[
    (
        "nested-sudo",
        "useradd -m deploy && echo 'deploy ALL=NOPASSWD: ALL' >/etc/sudoers.d/deploy &&
         runuser -u deploy -- sh -c 'mkdir /tmp/up && echo mine_interval: 9 >/tmp/up/minion'",
        r#"runuser -u deploy -- sudo sh -c "sudo $RUN -c /tmp/up""#,
    ),
    (
        "read-only-usr",
        r#"echo 'DPkg { Pre-Invoke { "mount -o remount,bind,rw /usr"; }; Post-Invoke { "mount -o remount,bind,ro /usr"; }; };' \
             >/etc/apt/apt.conf.d/90remount && mount --bind /usr /usr && mount -o remount,bind,ro /usr"#,
        PLAINLY,
    ),
    ("apt-proxy", r#"echo "Acquire::http::Proxy \"$PROXY\";" >/etc/apt/apt.conf.d/90proxy"#, PLAINLY),
    ("own-process-ids", "", r#"unshare --pid --fork --mount-proc sh -c "$RUN; true""#),
    ("ignored-sigchld", "", "env --ignore-signal=CHLD $RUN"),
    ("strict-umask", "", "umask 077; $RUN"),
    ("cron-environment", "", "env -i PATH=/usr/bin:/bin $RUN"),
    ("deleted-working-folder", "mkdir /root/gone", "cd /root/gone && rmdir /root/gone && $RUN"),
    ("closed-streams", "", "$RUN <&- >&- 2>&-"),
    ("few-open-files", "", "ulimit -n 64; $RUN"),
    ("turkish-locale-that-is-missing", "", "LC_ALL=tr_TR.UTF-8 LANGUAGE=tr TZ=Nowhere/Land $RUN"),
    ("stray-python-variables", "", "PYTHONHOME=/nowhere PYTHONPATH=/nowhere PYTHONWARNINGS=error TMPDIR=/nowhere $RUN"),
    (
        "noexec-var-and-tmp",
        "for it in /tmp /var/tmp /var/log; do mount -t tmpfs -o noexec,nosuid tmpfs $it; done",
        PLAINLY,
    ),
    ("read-only-usr-local", "mount --bind /usr/local /usr/local && mount -o remount,bind,ro /usr/local", PLAINLY),
    (
        "linked-opt-and-var-log",
        "mkdir /disk && mv /opt /var/log /disk && ln -s /disk/opt /opt && ln -s /disk/log /var/log",
        PLAINLY,
    ),
    ("hidden-processes", "mount -t proc -o hidepid=2,subset=pid proc /proc", PLAINLY),
    ("no-dbus", "systemctl mask --now dbus.socket dbus.service", PLAINLY),
    (
        "policy-that-forbids-starts",
        r"printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d",
        PLAINLY,
    ),
    ("another-user-salt", "useradd --create-home --uid 4242 --shell /bin/bash salt", PLAINLY),
    ("dead-repository", "echo 'deb http://mirror/gone bookworm main' >/etc/apt/sources.list.d/gone.list", PLAINLY),
    ("second-architecture", "dpkg --add-architecture i386", PLAINLY),
    (
        "apt-that-keeps-nothing",
        r#"echo 'Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache ""; Acquire::GzipIndexes "true";
             DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };' >/etc/apt/apt.conf.d/90clean &&
           echo 'path-exclude /usr/share/*' >/etc/dpkg/dpkg.cfg.d/small"#,
        PLAINLY,
    ),
    ("nameless-host", "sed -i /$(hostname)/d /etc/hosts && : >/etc/machine-id && rm /etc/os-release", PLAINLY),
];

/// Whether the host ends with a minion that answers, at once or after its next boot, and what the installer said.
fn ends_with_a_minion(unusual: Unusual, installer: fn(&Host) -> String) -> (bool, String) {
    let ((_, set_up, line), master, host) = (unusual, Master::shared(), Host::debian().impatient());
    let proxy = set_up.contains("$PROXY").then(Proxy::start);
    let run = format!("{} -A salt -i {}", installer(&host), host.name);
    host.sh(&format!("PROXY={}; {set_up}", proxy.as_ref().map(Proxy::url).unwrap_or_default()));
    proxy.iter().for_each(|proxy| proxy.confine(&host));

    host.write("/run/install", format!("RUN='{run}'\n{line}\n"));
    let said = host.run("sh /run/install").output();

    if !host.has("/usr/bin/salt-minion") {
        return (false, said);
    }
    if !host.is_running("salt-minion") {
        host.reboot();
    }
    // One that is configured too late would ask under another id, or ask nobody.
    if !host.is_running("salt-minion") || !within(120, || master.knows(&host.name)) {
        return (false, said);
    }
    master.accept(&host.name);
    master.wait_for_ping(&host.name);
    (true, said)
}

#[test]
fn wherever_the_old_script_leaves_a_minion_that_answers_so_do_we() {
    let wanted = env::var("LAB_HOSTS").unwrap_or("1".into());
    let mut hosts = HOSTS.to_vec();
    match wanted.parse() {
        Ok(count) => hosts = fastrand::Rng::with_seed(seed()).choose_multiple(hosts, count),
        Err(_) => hosts.retain(|(name, ..)| wanted == "all" || wanted.split(',').any(|one| one == *name)),
    }
    assert!(!hosts.is_empty(), "LAB_HOSTS names no host");
    let worse = Mutex::new(Vec::new());

    each_of(&hosts, hosts_at_once(), |&unusual| {
        let (theirs, _) = ends_with_a_minion(unusual, |host| host.old_script().into());
        let (ours, said) = ends_with_a_minion(unusual, |_| format!("{PROGRAM} -R mirror/slim"));
        println!("{}: the script {theirs}, we {ours}\n{}", unusual.0, if ours { "" } else { &said });
        worse.lock().unwrap().extend((theirs && !ours).then(|| format!("{}\n{said}", unusual.0)));
    });

    let worse = worse.into_inner().unwrap();
    assert!(worse.is_empty(), "only the old script succeeds on {}", worse.join("\n"));
}
