//! A run from a Salt job is guarded without being asked to be.

use super::{Caller, Minion, NO_RUN_IS_LEFT};
use crate::harness::{Host, Master, PROGRAM};
use crate::scenarios::systems_packages::{ROCKY, assert_salt_is};

#[test]
fn a_job_cannot_strand_its_minion_and_its_states_wait_for_the_restart() {
    let minion = Minion::joined(Caller::Job, "stable 3008.1");
    let (host, master) = (&minion.host, &minion.master);

    // --wait shortens the implied guard, and is itself answered with "no verdict yet".
    assert!(minion.send("-C --set master_port=4777 --wait=3").1.contains("error: there is no verdict"));
    minion.outcome_is("reverted");
    master.wait_for_ping(&host.name);

    // The second command writes nothing, and must leave the first one's guard alone.
    minion.survives(&format!("-C -A 127.0.0.9 --or-revert=3 2>&1; {PROGRAM} -C -X"), 3, "127.0.0.9");

    let (status, said) = minion.send("-C --new-key");
    assert!(status == 2 && said.contains("--unguarded"), "{said}");

    let state = crate::harness::unique("mark");
    master.sh(&format!("mkdir -p /srv/salt && echo '/root/mark: file.touch' >/srv/salt/{state}.sls"));
    let (status, said) = minion.send(&format!("-C --set mine_interval=7 --apply={state}"));
    assert!(status == 0 && said.trim_end().ends_with("has the details"), "{said}");
    minion.outcome_is("kept");
    assert!(host.has("/root/mark"));
}

#[test]
fn an_upgrade_on_dnf_4_is_rolled_back_by_its_guard_and_by_revert() {
    let host = Host::boot("managers", &[]).impatient();
    host.write("/etc/os-release", ROCKY);
    let minion = Minion { host, master: Master::shared(), caller: Caller::Job };
    let (host, master) = (&minion.host, &minion.master);
    host.join(master, "-A salt stable 3008.1");

    assert_eq!(minion.send("--set master_port=4999 --or-revert=3 stable 3008.2").0, 0);
    minion.outcome_is("reverted");
    master.wait_for_ping(&host.name);
    assert_salt_is(host, "3008.1");

    host.bootstrap("upgrade 3008.2 --or-revert").succeeds();
    host.bootstrap("revert").succeeds().says("Reverted");
    master.wait_for_ping(&host.name);
    assert_eq!(master.salt(&host.name, "test.version"), "3008.1");
}

#[test]
fn an_upgrade_within_a_state_waits_for_that_states_result_where_the_old_code_goes() {
    let (master, host) = (Master::own(), Host::debian().impatient());
    master.host().write("/etc/salt/master.d/old.conf", "minimum_auth_version: 2\nauto_accept: true\n");
    master.sh("systemctl restart salt-master");
    let id = &host.name;
    // Real 3006.30 has its code in its package, and the slim 3008.2 has none there.
    host.bootstrap(&format!("-R mirror/old -A {} -i {id} --wait stable 3006.30", master.address())).succeeds();
    let minion = Minion { host, master, caller: Caller::Job };
    let (id, master) = (&minion.host.name, &minion.master);

    let states = master.salt(id, &format!("state.single cmd.run '{PROGRAM} upgrade 3008.2'"));

    let state = states.as_object().and_then(|states| states.values().next()).unwrap_or_else(|| panic!("{states}"));
    let said = state["changes"]["stdout"].as_str().unwrap();
    assert!(state["result"] == true && said.contains("outcome is still open"), "{states}");
    minion.host.wait_until(NO_RUN_IS_LEFT);
    minion.outcome_is("kept");
    assert_eq!(master.wait_for_answer(id, "test.version"), "3008.2");
}
