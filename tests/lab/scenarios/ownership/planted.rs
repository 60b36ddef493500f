//! The owner's files, links and mounts in and around our folders outlast every command, and no secret outlasts `seal`.

use super::{PLANT, STATE, WITH_LOGIN};
use crate::harness::{Host, Master, Outcome, PIP_INDEX, PROGRAM};

const HOME: &str = "/opt/saltstack/salt";

/// A host whose `/opt`, `/opt/saltstack` and `/etc/salt` are links.
fn with_other_disks(host: Host) -> Host {
    host.sh("mkdir -p /disk/opt /disk/saltstack /disk/etc && rm -rf /opt");
    host.sh("ln -s /disk/opt /opt && ln -s /disk/saltstack /opt/saltstack && ln -s /disk/etc /etc/salt");
    host
}

struct Planted<'a> {
    host: &'a Host,
    before: Vec<String>,
}

impl<'a> Planted<'a> {
    fn on(host: &'a Host) -> Self {
        host.write("/root/plant.sh", PLANT);
        host.sh("sh /root/plant.sh");
        let before = Self::look(host);
        assert!(before.iter().filter(|line| line.contains("# PLANTED")).count() >= 12, "{before:#?}");
        Self { host, before }
    }

    fn look(host: &Host) -> Vec<String> {
        let files = "grep -rs '^# PLANTED' /opt/ /opt/saltstack/ /etc/salt/ /var/log/salt /var/cache/salt /srv";
        let links = format!("ls -d /opt /opt/saltstack /etc/salt {HOME}/linked /etc/salt/linked | xargs readlink");
        host.lines(&format!("{{ {files}; {links}; }} | sort"))
    }

    #[track_caller]
    fn outlast(&self, arguments: &str) -> Outcome {
        let run = self.host.bootstrap(arguments).succeeds();
        assert_eq!(Self::look(self.host), self.before, "{run}");
        run
    }

    #[track_caller]
    fn outlast_a_purge(&self) {
        let purge = self.outlast("uninstall --purge").says("Uninstalled");
        purge.says("gpgkeys").says("/states").says("minion/mounted").says("audit.txt");
        let others = "find /disk /var/cache/salt -type f ! -exec grep -q '^# PLANTED' {} \\; -print";
        assert_eq!(self.host.sh(others), "");
        assert!(!self.host.has(&format!("{STATE}/receipt.json")));
    }

    #[track_caller]
    fn has_salt(&self, version: &str) {
        self.host.run("salt-call --local --version").succeeds();
        assert_eq!(self.host.read(&format!("{HOME}/_version.txt")).trim(), version);
    }
}

fn outlast_every_command_on_packages(host: Host) {
    let host = with_other_disks(host);
    host.install("-X -i web1 stable 3008.1");
    let planted = Planted::on(&host);
    host.sh(&format!("salt-pip install {} six", PIP_INDEX.replace("--pip-index", "--index-url")));

    planted.outlast("-X stable 3008.2");
    planted.outlast("-X --switch-source tarball 3008.1");
    planted.has_salt("3008.1");
    host.sh(&format!("{HOME}/bin/python3 -c 'import six; print(six.__file__)' | grep extras"));
    planted.outlast("revert");
    planted.has_salt("3008.2");
    assert!(host.has(&format!("{HOME}/extras-*/six.py")));
    planted.outlast("uninstall").says(".gnupg");
    planted.outlast_a_purge();
}

#[test]
fn the_owners_things_outlast_every_command_on_apt() {
    outlast_every_command_on_packages(Host::debian());
}

#[test]
fn the_owners_things_outlast_every_command_on_dnf() {
    let host = Host::boot("managers", &[]);
    host.write("/etc/os-release", "ID=rocky\nVERSION_ID=9.6\n");
    outlast_every_command_on_packages(host);
}

#[test]
fn the_owners_things_outlast_every_command_on_the_archive() {
    let host = with_other_disks(Host::debian());
    host.install("-X -i web1 tarball 3008.1");
    let planted = Planted::on(&host);

    planted.outlast("-X tarball 3008.2");
    host.write(&format!("{HOME}/.ssh/later"), "");
    planted.outlast("revert");
    planted.has_salt("3008.1");
    host.sh(&format!("rm {HOME}/.ssh/later"));

    host.sh(&format!("mount --bind {HOME}/lib {HOME}/lib"));
    host.bootstrap("-X tarball 3008.2").exits(2).says("lib is a mount point");
    host.sh(&format!("umount {HOME}/lib && mount --bind {HOME} {HOME}"));
    planted.outlast("-X tarball 3008.2");
    planted.has_salt("3008.2");
    planted.outlast("revert");
    planted.has_salt("3008.1");
    host.sh(&format!("umount {HOME}"));

    planted.outlast("-X --switch-source stable 3008.2");
    planted.outlast("revert");
    planted.has_salt("3008.1");
    planted.outlast("seal");
    planted.outlast_a_purge();
    planted.outlast("-R mirror/slim -X tarball 3008.2");
    planted.outlast("uninstall --purge");
    assert!(!host.has(&format!("{HOME}/lib")));
}

#[test]
fn a_sealed_image_holds_no_secret_of_ours_but_the_login_that_it_names() {
    let host = Host::debian();
    host.write("/srv/salt/top.sls", "base:\n  '*': [note]\n");
    host.write("/srv/salt/note.sls", "note:\n  test.succeed_without_changes:\n    - name: {{ pillar.word }}\n");
    host.write("/srv/salt/files/motd", "mine\n");
    host.write("/root/pillar/top.sls", "base:\n  '*': [words]\n");
    host.write("/root/pillar/words.sls", "word: MARKED-pillar\n");
    let owners = host.files("/srv/salt");
    host.bootstrap(&format!("-X {WITH_LOGIN} --set cachedir=/srv/salt --set db.passwd=MARKED-set stable")).succeeds();
    host.sh("mkdir /root/states && cp /srv/salt/*.sls /root/states");
    host.bootstrap("-C -X --unset db.passwd --states /root/states --pillar /root/pillar --apply").succeeds();
    host.sh("echo 'an earlier release wrote MARKED-log' >>/var/log/minion-bootstrap.log");

    let key = "/etc/salt/pki/minion/minion.pem";
    host.sh(&format!("echo MARKED-key >/root/key && mkdir -p $(dirname {key}) && ln -sf /root/key {key}"));
    host.bootstrap("seal").exits(1).says("minion.pem is a link");
    host.sh(&format!("mv /root/key {key}"));
    host.write("/etc/salt/pki/master/master.pem", "a master's");
    host.bootstrap("seal").exits(2).says("a master's secret");
    host.sh("rm /etc/salt/pki/master/master.pem");

    host.bootstrap("seal").succeeds().says("Sealed").says("passwords in /etc/apt/auth.conf.d/salt.conf,");

    let holders =
        |word: &str| host.run(&format!("grep -rls {word} /etc /var/lib /var/log /var/cache/salt /srv")).stdout;
    assert_eq!((holders("MARKED-"), holders("s3cret")), ("".into(), "/etc/apt/auth.conf.d/salt.conf\n".into()));
    let files = |listing: Vec<String>| listing.into_iter().filter(|line| line.contains("  /")).collect::<Vec<_>>();
    assert_eq!(files(host.files("/srv/salt")), files(owners));
    host.bootstrap("seal").succeeds().says("Nothing to do");
    let without_pillar = host.bootstrap("-C -X -i clone --apply").says("--pillar");
    assert_ne!(without_pillar.status, 0);
    host.bootstrap("-C -X -i clone --pillar /root/pillar --apply").succeeds();
}

#[test]
fn a_salt_that_we_did_not_install_keeps_no_pin_against_it_and_goes_with_all_even_from_a_job() {
    let (master, host) = (Master::shared(), Host::debian().impatient());
    let pin = "/etc/apt/preferences.d/salt-pin-1001";
    host.write(pin, "Package: salt-*\nPin: version 3007.*\nPin-Priority: 1001\n");
    host.write("/etc/salt/minion_id", &host.name);
    host.apt_install_salt("slim", "salt-minion");
    host.join(&master, "stable 3008");

    host.bootstrap("uninstall --purge").exits(1).says("is not put back").says("uninstall --purge --all");
    assert!(!host.has(pin) && host.is_running("salt-minion"));

    host.write(
        pin,
        "Package: salt-*\nPin: version 3008.*\nPin-Priority: 1001\n\nPackage: vim\nPin: version 9*\nPin-Priority: 9\n",
    );
    let job = master.salt(&host.name, &format!("cmd.run '{PROGRAM} uninstall --all --purge'"));
    assert!(job.as_str().unwrap().contains("Salt will be removed when the job has returned"), "{job}");
    host.wait_until("! pgrep -f 'minion-bootstra[p] uninstall'");

    assert!(!host.packages().iter().any(|name| name.starts_with("salt-")) && !host.has(STATE) && !host.has(HOME));
    assert_eq!(host.sh("find /etc/salt -type f"), "/etc/salt/minion.d/impatient.conf");
    assert_eq!(host.run("grep -rli salt /etc/apt/sources.list* /etc/apt/preferences.d").stdout, "");
    assert!(host.read(pin).starts_with("Package: vim"));
}
