//! `uninstall` under a prefix, on real files.

use crate::harness::Sandbox;

#[test]
fn the_advice_to_purge_names_the_prefix_and_works_as_printed() {
    let sandbox = Sandbox::new();
    sandbox.shell("mb -C --prefix 'my salt' -i web1").exits(0);

    let said = sandbox.shell("mb uninstall --prefix 'my salt'").exits(0);

    let said = format!("{}{}", said.stdout, said.stderr);
    let advice = said.split('`').nth(1).expect(&said);
    assert!(advice.contains("--prefix"), "{advice}");
    sandbox.shell(&advice.replacen("minion-bootstrap", "mb", 1)).exits(0);
    assert!(!sandbox.has("my salt/etc/salt/minion_id"));
}

#[test]
fn a_purge_finishes_without_our_copies_and_names_what_it_could_not_put_back() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion_id", "mine\n");
    sandbox.configure("-i web1 -A 127.0.0.1:1").exits(0);
    sandbox.shell("rm -r salt/var/lib/minion-bootstrap/kept").exits(0);

    sandbox.shell("mb uninstall --purge --prefix salt").exits(0).says("minion_id cannot be put back");

    assert_eq!(sandbox.shell("find salt -type f").stdout, "salt/etc/salt/minion_id\n");
}

#[test]
fn a_file_that_was_edited_since_outlasts_a_purge_and_so_does_our_copy_of_the_one_before() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion_id", "first\n");
    sandbox.configure("-i web1").exits(0);
    sandbox.write("salt/etc/salt/minion_id", "third\n");

    sandbox.shell("mb uninstall --purge --prefix salt").exits(0).says("minion_id has been edited");

    assert_eq!(sandbox.shell("find salt -type f -exec cat {} + | sort").stdout, "first\nthird\n");
}
