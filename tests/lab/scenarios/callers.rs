//! The real callers, unmodified, run the launcher as the docs say. Only the docs' placeholders are filled in, and
//! `-R` is added, since the lab cannot sign with the vendor's key.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use crate::harness::{Host, Master, Outcome, PROGRAM, built, eventually, mirror, program, unique};

const REPOSITORY: &str = "-R mirror/slim";
/// On a busy machine, `salt` would give up on a minion after five seconds.
const BE_PATIENT: &str = "echo 'timeout: 120' >/root/.saltrc";
const NOEXEC_TMP: [&str; 4] = ["--tmpfs", "/tmp:noexec,mode=1777", "--tmpfs", "/var/tmp:noexec,mode=1777"];

pub(super) static LAUNCHER: LazyLock<String> = LazyLock::new(|| {
    let script = Outcome::of(Command::new(program()).arg("launcher")).succeeds().stdout;
    mirror::serve("bootstrap-salt.sh", &script);
    script
});

fn serve_launcher() {
    LazyLock::force(&LAUNCHER);
}

fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A whole page, or with `PAGE#HEADING` one of its sections.
fn text_of(place: &str) -> String {
    let Some((page, heading)) = place.split_once('#') else {
        return fs::read_to_string(project_file(place)).unwrap();
    };
    // A heading follows an empty line, which the `## template` in cloud-init's user data does not.
    let text = text_of(page);
    let section = text.split("\n\n## ").find(|section| section.lines().next() == Some(heading));
    section.unwrap_or_else(|| panic!("there is no {place}")).into()
}

/// Each line such as `web1$ COMMAND` or `master# COMMAND`, as the host's name and the command.
pub(super) fn prompted_commands(place: &str) -> Vec<(String, String)> {
    let text = text_of(place);
    let commands: Vec<_> = text
        .lines()
        .filter_map(|line| {
            let (prompt, command) = line.strip_prefix("    ")?.split_once(' ')?;
            Some((prompt.strip_suffix(['$', '#'])?.into(), command.into()))
        })
        .collect();
    assert!(!commands.is_empty(), "{place} has no commands");
    commands
}

/// The code blocks in `language`, in order.
pub(super) fn code_blocks<const COUNT: usize>(place: &str, language: &str) -> [String; COUNT] {
    let text = text_of(place);
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(&format!("{language}\n")));
    blocks.map(String::from).collect::<Vec<_>>().try_into().expect("every block of the page is tested")
}

#[track_caller]
pub(super) fn replaced(text: &str, placeholder: &str, value: &str) -> String {
    assert!(text.contains(placeholder), "no {placeholder:?} in:\n{text}");
    text.replace(placeholder, value)
}

/// Gives `host` an ordinary user, `admin`, who may sudo.
fn with_admin(host: Host) -> Host {
    host.sh("useradd --create-home admin && echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin");
    host
}

/// The doc's two lines, piped and from a file, for a minion named `id`.
fn curl_lines(id: &str) -> [String; 2] {
    serve_launcher();
    let [piped, from_a_file, _make_small_launcher] = code_blocks("docs/from-the-script.md#The launcher", "sh");
    [piped, from_a_file].map(|line| format!("cd && {} {REPOSITORY}", replaced(line.trim(), "web1", id)))
}

#[track_caller]
fn assert_joins(id: &str) {
    let master = Master::shared();
    master.accept(id);
    master.wait_for_ping(id);
}

#[test]
fn getting_started_and_the_readme_lead_from_empty_hosts_to_an_applied_state() {
    let master = with_admin(Host::debian());
    let minion = with_admin(Host::boot("debian-12", &["--add-host", &format!("salt.example.com:{}", master.address)]));
    master.sh(BE_PATIENT);
    let type_in = |(prompt, command): (String, String)| {
        let host = match prompt.as_str() {
            "master" => &master,
            "web1" => &minion,
            other => panic!("no host has the prompt {other}"),
        };
        if command.contains("salt-key") {
            master.wait_until("test -e /etc/salt/pki/master/minions_pre/web1");
        }
        let command = command.replace(" stable ", &format!(" {REPOSITORY} stable "));
        host.run_as("admin", &format!("cd && {command}")).succeeds().stdout
    };

    // The workstation's part is a release build and two copies.
    for host in [&master, &minion] {
        host.write("/home/admin/bootstrap-salt.sh", &*LAUNCHER);
    }
    let on_hosts = prompted_commands("docs/getting-started.md").into_iter().filter(|(prompt, _)| prompt != "you");
    let printed: Vec<String> = on_hosts.map(type_in).collect();
    assert_eq!(printed.last().unwrap(), "Managed by Salt\n");

    // The README begins with a minion that the master does not know.
    minion.sh("systemctl stop salt-minion");
    master.sh("salt-key --yes --delete web1");
    let printed: Vec<String> = prompted_commands("README.md").into_iter().map(type_in).collect();
    let answer = printed.last().unwrap();
    assert!(text_of("README.md").contains(&format!("--short\n    {answer}")), "{answer}");
}

#[test]
fn curl_piped_into_sudo_sh_joins_the_master() {
    let (host, id) = (with_admin(Host::debian()), unique("web"));
    let [piped, from_a_file] = curl_lines(&id);

    host.run_as("admin", &piped).succeeds().says("Salt installed!");
    assert_joins(&id);
    host.sh(&format!("cmp {PROGRAM} /usr/local/sbin/minion-bootstrap"));

    host.run_as("admin", &from_a_file).succeeds().says("Salt installed!");
    assert_eq!(host.starts_of("salt-minion"), 1);
    assert!(!host.has("/var/lib/minion-bootstrap.*"));
}

#[test]
fn curl_and_run_joins_the_master_where_temporary_folders_are_noexec() {
    let (host, id) = (with_admin(Host::boot("debian-12", &NOEXEC_TMP)), unique("web"));
    for folder in ["/tmp", "/var/tmp"] {
        host.run(&format!("cp /bin/true {folder} && {folder}/true")).exits(126);
    }
    let [piped, _] = curl_lines(&id);

    host.run_as("admin", &piped).succeeds().says("Salt installed!");
    assert_joins(&id);

    host.run_as("admin", &format!("{} --dry-run", replaced(&piped, "sudo ", "TMPDIR=/tmp "))).succeeds();
}

#[test]
fn every_scratch_file_goes_where_t_says() {
    let host = with_admin(Host::boot("debian-12", &NOEXEC_TMP));
    host.sh("mkdir -m 1777 /scratch && mount -o remount,bind,ro /tmp && mount -o remount,bind,ro /var/tmp");
    let [piped, _] = curl_lines(&host.name);

    host.run_as("admin", &format!("{piped} -X -T /scratch")).succeeds().says("Salt installed!");

    assert_eq!(host.version_of("salt-minion"), "3008.2");
    assert_eq!(host.sh("ls -A /scratch"), "minion-bootstrap.log");
}

#[test]
fn cloud_init_joins_and_applies_the_highstate_from_the_documented_user_data_while_an_upgrade_holds_the_lock() {
    serve_launcher();
    let (master, seed) = (Master::own(), tempfile::tempdir().unwrap());
    let [user_data] = code_blocks("docs/provisioning.md#cloud-init", "yaml");
    let [create_token] = code_blocks("docs/provisioning.md#cloud-init", "sh");
    master.sh(&format!("ln -s {PROGRAM} /usr/local/sbin/"));
    for file in ["top.sls", "motd.sls"] {
        master.host().write(&format!("/srv/salt/{file}"), fs::read(project_file("vagrant/states").join(file)).unwrap());
    }
    let user_data = replaced(&user_data, "TOKEN", &master.sh(&create_token)) + "    - -Rmirror/slim\n";
    fs::write(seed.path().join("user-data"), user_data).unwrap();
    fs::write(seed.path().join("meta-data"), "instance-id: i-0abc123\nlocal-hostname: ip-10-0-0-7\n").unwrap();

    let seed_volume = format!("{}:/var/lib/cloud/seed/nocloud:ro", seed.path().display());
    let host = Host::boot("cloud-init", &["--master", &master.address(), "--volume", &seed_volume]);
    host.wait_until("grep -qi 'waiting.*lock' /var/log/cloud-init-output.log || test -e /run/cloud-init/result.json");
    assert!(host.is_running("first-boot-upgrade") && !host.has("/usr/bin/salt-minion"));
    host.sh("touch /run/upgrade-may-end");

    host.run("cloud-init status --wait; cat /var/log/cloud-init-output.log")
        .says("status: done")
        .says("Salt installed!");
    assert_eq!(host.sh("cat /etc/motd"), "i-0abc123 is a web server, managed by Salt");
    master.wait_for_ping("i-0abc123");
    assert_eq!(master.keys().all(), ["i-0abc123"]);
    assert_eq!(master.salt("i-0abc123", "grains.item role platform"), json!({"role": "web", "platform": "nocloud"}));
    assert_eq!(master.salt("i-0abc123", "config.get master_finger"), master.fingerprint());
    assert_eq!(host.starts_of("salt-minion"), 1);
    assert!(host.packages().contains(&"net-tools".into()), "the upgrade did not finish");
}

#[test]
fn salt_cloud_brings_up_the_documented_map_in_parallel() {
    serve_launcher();
    let [install_master, bring_up] = code_blocks("docs/provisioning.md#salt-cloud", "sh");
    let [provider, profiles, mut map] = code_blocks("docs/provisioning.md#salt-cloud", "yaml");
    let master = Host::debian();
    master.sh(&format!("set -e\n{}", replaced(&install_master, "stable", &format!("{REPOSITORY} stable"))));
    master.sh(BE_PATIENT);
    let login_key = master.read("/etc/salt/fleet-ssh-key.pub");

    let hosts = ["192.0.2.11", "192.0.2.12", "192.0.2.13"].map(|example| {
        let host = with_admin(Host::boot("debian-12", &["--add-host", &format!("fleet-master:{}", master.address)]));
        host.write("/home/admin/.ssh/authorized_keys", &login_key);
        let barrier = r#"APT::Update::Pre-Invoke { "touch /run/arrived; until [ -e /run/go ]; do sleep 0.2; done"; };"#;
        host.write("/etc/apt/apt.conf.d/barrier", barrier);
        map = replaced(&map, example, &host.address);
        host
    });
    assert_eq!(map.matches("ssh_host").count(), hosts.len());
    for file in [replaced(&provider, "script_args:", &format!("script_args: {REPOSITORY}")), profiles, map] {
        master.write(file.lines().next().unwrap().strip_prefix("# ").unwrap(), &file);
    }

    // No install gets past the barrier until all three have reached it.
    let running = master.spawn(&format!("set -e\n{bring_up}"));
    eventually("all three installs run", || running.has_ended() || hosts.iter().all(|host| host.has("/run/arrived")));
    for host in &hosts {
        host.sh("touch /run/go");
    }
    let outcome = running.wait().succeeds();

    for id in ["web1", "web2", "db1"] {
        assert!(outcome.stdout.contains(&format!("{id}:\n    True")), "{id} did not answer the ping\n{outcome}");
    }
    let grains = master.run("salt --static --out json '*' grains.item site role").succeeds().json();
    let web = json!({"site": "north", "role": "web"});
    assert_eq!(grains, json!({"web1": web, "web2": web, "db1": {"site": "north", "role": ""}}));
    for host in &hosts {
        assert_eq!(host.starts_of("salt-minion"), 1);
    }
}

/// Makes the small launcher as its page says, and serves it with its binary.
fn serve_small_launcher() {
    let (release, name) = (tempfile::tempdir().unwrap(), "minion-bootstrap-x86_64-linux");
    std::os::unix::fs::symlink(program(), release.path().join(name)).unwrap();
    let [_, _, make] = code_blocks("docs/from-the-script.md#The launcher", "sh");
    let make = replaced(&make, "--url", &format!("--default-args '{REPOSITORY}' --url"));
    Outcome::of(Command::new("sh").args(["-c", &make]).current_dir(&release)).succeeds();
    for file in [name, "bootstrap-salt.sh"] {
        mirror::serve(&format!("small/{file}"), fs::read(release.path().join(file)).unwrap());
    }
}

#[test]
fn manage_bootstrap_and_seed_apply_run_the_small_launcher() {
    serve_small_launcher();
    let [bootstrap, seed] = code_blocks("docs/provisioning.md#manage.bootstrap and seed.apply", "sh");
    let master = Master::own();
    let base = format!("{}/images/debian-12:/lab/base:ro", built("debian-12").display());
    let host = Host::boot("debian-12", &["--master", &master.address(), "--volume", &base]);
    host.apt_install("python3");
    master.sh(&format!("ln -s {PROGRAM} /usr/local/sbin/ && {BE_PATIENT}"));
    master.sh("ssh-keygen -q -t ed25519 -N '' -f /etc/salt/ssh-key && chown salt /etc/salt/ssh-key");
    host.write("/root/.ssh/authorized_keys", master.sh("cat /etc/salt/ssh-key.pub"));
    let roster = json!({"web1": {
        "host": host.address, "user": "root", "priv": "/etc/salt/ssh-key", "ssh_options": ["StrictHostKeyChecking=no"],
    }});
    master.host().write("/etc/salt/roster", roster.to_string());

    master.run(&format!("set -e\n{bootstrap}")).succeeds().says("Salt installed!").says("web1:\n    True");

    host.sh("mkdir -p /srv/image /run/image/changes /run/image/work && cd /run/image && \
        mount -t overlay -o lowerdir=/lab/base,upperdir=changes,workdir=work image /srv/image");
    host.sh("mkdir -p /srv/image/lab/runtime && mount --bind /lab/runtime /srv/image/lab/runtime");
    host.sh("cp /etc/hosts /srv/image/etc/");
    // A devtmpfs would be the machine's own /dev, so the image gets the host's instead.
    let mount = "#!/bin/sh\ncase $* in *devtmpfs*) exec /bin/mount --bind /dev /srv/image/dev ;; esac\nexec /bin/mount \"$@\"\n";
    host.write("/usr/local/sbin/mount", mount);
    host.sh("chmod +x /usr/local/sbin/mount");

    host.run(&format!("set -e\n{seed}")).succeeds().says("local:\n    True");

    assert_eq!(host.sh("chroot /srv/image systemctl is-enabled salt-minion"), "enabled");
    assert!(host.read("/srv/image/etc/salt/minion").contains("id: web2"));
    assert_eq!(host.owner_and_mode("/srv/image/etc/salt/pki/minion/minion.pem"), "root:root 400");
    assert_eq!((master.keys().all(), host.starts_of("salt-minion")), (vec!["web1".into()], 1));
}

/// A host with Vagrant and a Docker engine, whose containers find the mirror by DNS.
pub(super) fn workstation() -> Host {
    let base = format!("{}/images/debian-12:/lab/base:ro", built("debian-12").display());
    let project = format!("{}:/lab/project:ro", project_file("vagrant").display());
    let volumes = ["--volume", &base, "--volume", &project, "--volume", "/var/lib/docker"];
    Host::boot("vagrant", &[&["--cap-add", "NET_ADMIN", "--security-opt", "seccomp=unconfined"], &volumes[..]].concat())
}

#[test]
fn it_downloads_by_host_name_in_an_image_with_no_libc() {
    let workstation = workstation();
    let files = format!("{PROGRAM} /etc/os-release /etc/ssl/certs/ca-certificates.crt");
    workstation.sh(&format!("tar -ch {files} | docker import - bare"));

    let arguments = format!("bundle -o /out/salt.bundle {REPOSITORY} tarball 3008.2");
    workstation.run(&format!("docker run --rm --volume /srv:/out bare {PROGRAM} {arguments}")).succeeds();

    let archive =
        built("slim").join("www/slim/saltproject-generic/onedir/3008.2/salt-3008.2-onedir-linux-x86_64.tar.xz");
    let served = Outcome::of(Command::new("sha256sum").arg(archive)).succeeds().stdout;
    assert_eq!(workstation.sh("tar -xOf /srv/salt.bundle --wildcards '*salt.tar.xz' | sha256sum")[..64], served[..64]);
}

#[test]
fn vagrant_applies_a_highstate_and_provisioning_again_restarts_nothing() {
    let workstation = workstation();
    workstation.sh("tar -cC /lab/base . | docker import - debian:12");
    workstation.sh("cp -r /lab/project /project && rm -rf /project/.vagrant");
    workstation.write("/project/bootstrap-salt.sh", &*LAUNCHER);
    let in_project = format!("cd /project && export VAGRANT_CHECKPOINT_DISABLE=1 BOOTSTRAP_OPTIONS='{REPOSITORY}'");
    let typed = |line: &str| workstation.run(&format!("{in_project} && {line}")).succeeds();
    let on = |machine: &str, line: &str| {
        workstation.sh(&format!("docker exec $(cat /project/.vagrant/machines/{machine}/docker/id) {line}"))
    };
    let daemons = || {
        [("master", "salt-master"), ("web1", "salt-minion"), ("web2", "salt-minion")]
            .map(|(machine, unit)| on(machine, &format!("systemctl show -p ActiveState -p InvocationID {unit}")))
    };
    let [readme] = code_blocks("vagrant/README.md", "sh");
    let [_make_launcher, up, ping] = readme.lines().collect::<Vec<_>>().try_into().unwrap();

    typed(up);
    for id in ["web1", "web2"] {
        assert_eq!(on(id, "cat /etc/motd"), format!("{id} is a web server, managed by Salt"));
    }
    on("master", &format!("sh -c \"{BE_PATIENT}\""));
    assert_eq!(typed(ping).stdout.matches("True").count(), 2);
    let before = daemons();
    assert!(before.iter().all(|state| state.contains("ActiveState=active")), "{before:?}");

    assert_eq!(typed("vagrant provision").stdout.matches("Salt configured!").count(), 3);
    assert_eq!(daemons(), before);
}
