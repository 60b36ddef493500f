//! SELinux, enforcing, in a virtual machine.

use crate::harness::{Host, Master, Outcome, lab};

const PLACES: &str =
    "/opt/saltstack /etc/salt /etc/systemd/system /usr/bin/salt* /usr/local/sbin /var/lib/minion-bootstrap";

#[test]
fn what_we_put_in_place_has_the_policys_labels_and_nothing_that_we_run_is_denied() {
    lab(&["build", "selinux"]).succeeds();
    let (master, host) = (Master::shared(), Host::boot("selinux", &[]));
    let guest = |line: &str| -> Outcome {
        host.write("/run/line", line);
        host.run("guest sh </run/line").succeeds()
    };
    // The minion writes its keys and its schedule itself, and the policy has a label for that. A snapshot shares its
    // files with the Salt that it was taken of, and so keeps that one's labels.
    let mislabelled = format!("restorecon -nvR {PLACES} | sed '/etc_runtime_t/d; /changes.*trees/d'");
    let is_labelled = || assert_eq!(guest(&mislabelled).output(), "");
    host.sh("boot-guest");
    assert_eq!(guest("cat /sys/fs/selinux/enforce; dmesg --clear").stdout, "1");

    let id = &host.name;
    // Under emulation a job takes far longer than `wait_for_answer` allows.
    let version = || {
        guest("./minion-bootstrap status --wait");
        master.salt(id, "test.version")
    };
    guest(&format!("./minion-bootstrap -R mirror/slim -A salt -i {id} --set user=salt tarball 3008.1"))
        .says("add the user");
    master.accept(id);
    assert_eq!(version(), "3008.1");
    is_labelled();

    guest("./minion-bootstrap -X --set mine_interval=7 tarball 3008.2");
    is_labelled();
    guest("./minion-bootstrap revert");
    is_labelled();

    assert_eq!(version(), "3008.1");
    let domain = guest("cat /proc/$(systemctl show --value -p MainPID salt-minion)/attr/current").stdout;
    assert!(!domain.contains(":init_t:"), "{domain}");
    guest("journalctl --boot --quiet | grep 'avc: .*denied' | grep -E 'memfd|useradd|salt|minion' || true")
        .never_says("denied");
}
