//! `status` names our files that were changed by hand, and the same settings mend them.

use serde_json::{Value, json};

use crate::harness::Sandbox;

fn drift(sandbox: &Sandbox) -> Value {
    sandbox.shell("mb status --json --prefix salt").json()["drift"].take()
}

#[test]
fn edits_and_removals_are_named_and_mended_and_the_edited_copy_is_kept() {
    let sandbox = Sandbox::new();
    let [address, settings] =
        ["master-address", "settings"].map(|name| format!("salt/etc/salt/minion.d/99-{name}.conf"));
    sandbox.write("host.yaml", "master-address: salt\nset: {timeout: 9}\n");
    sandbox.configure("--set ipv6=true").exits(0);
    sandbox.configure("--settings host.yaml").exits(0);
    let written = [&address, &settings].map(|name| sandbox.read(name));
    sandbox.write("salt/etc/salt/minion.d/mine.conf", "a: 1\n");
    assert_eq!(drift(&sandbox), json!([]));

    sandbox.shell(&format!("rm {address}")).exits(0);
    sandbox.write(&settings, "timeout: 9\nipv6: false\nby: hand\n");
    let entry = |name, change| json!({"path": sandbox.path(name), "change": change});
    assert_eq!(drift(&sandbox), json!([entry(&address, "removed"), entry(&settings, "edited")]));
    sandbox.shell("mb status --prefix salt").says("99-settings.conf was edited");

    sandbox
        .configure("--settings host.yaml --diff")
        .exits(0)
        .says("the edited copy goes under")
        .says("- by = (hidden)");
    assert_eq!([&address, &settings].map(|name| sandbox.read(name)), written);
    assert_eq!(drift(&sandbox), json!([]));
    sandbox.shell(&format!("cat salt/var/lib/minion-bootstrap/kept/*/$PWD/{settings}")).says("by: hand");
}

#[test]
fn an_edit_that_the_settings_have_caught_up_with_is_drift_no_more() {
    let sandbox = Sandbox::new();
    sandbox.configure("-i web1").exits(0);
    sandbox.write("salt/etc/salt/minion_id", "web2\n");
    assert_eq!(drift(&sandbox)[0]["change"], "edited");
    sandbox.configure("-i web2").exits(0);
    assert_eq!(drift(&sandbox), json!([]));
    assert_eq!(sandbox.configure("--json -i web2").exits(0).json()["changed"], false);
}
