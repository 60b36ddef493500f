//! `uninstall` under a prefix, on real files.

use crate::harness::Sandbox;

const RECEIPT: &str = "salt/var/lib/minion-bootstrap/receipt.json";

/// As if the run had installed Salt too, which would need the network.
fn install(sandbox: &Sandbox, arguments: &str) {
    sandbox.configure(arguments).exits(0);
    sandbox.write(RECEIPT, sandbox.read(RECEIPT).replace(r#""installed_by_us": false"#, r#""installed_by_us": true"#));
}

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

#[test]
fn a_purge_takes_what_we_and_salt_wrote_and_names_the_owners_files_and_links() {
    let sandbox = Sandbox::new();
    install(&sandbox, "-i web1 --set a=1");
    for salts in ["pki/minion/minion.pem", "pki/minion/minion_master.pub", "minion.d/_schedule.conf"] {
        sandbox.write(&format!("salt/etc/salt/{salts}"), "Salt's\n");
    }
    let theirs = ["gpgkeys/secring.gpg", "minion", "minion.d/mine.conf", "pki/minion/notes", "pki/tls/web.pem"];
    theirs.iter().for_each(|name| sandbox.write(&format!("salt/etc/salt/{name}"), "mine\n"));
    sandbox.write("vault/minion.pub", "behind a link\n");
    sandbox.shell("ln -s $PWD/vault/minion.pub salt/etc/salt/pki/minion/ && ln -s $PWD/vault salt/etc/salt/").exits(0);

    let purge = sandbox.shell("mb uninstall --purge --prefix salt").exits(0);

    purge.says("etc/salt/gpgkeys, ").says("pki/minion/minion.pub").says("neither we nor Salt put them there");
    let left =
        sandbox.shell("find salt ! -type d -printf '%P\\n' | sed 's|etc/salt/||' | LC_ALL=C sort | xargs").stdout;
    let links = ["pki/minion/minion.pub", "vault"];
    assert_eq!(left.trim(), [&theirs[..3], &links[..1], &theirs[3..], &links[1..]].concat().join(" "));
    assert_eq!(sandbox.read("vault/minion.pub"), "behind a link\n");
}

#[test]
fn a_purge_keeps_what_the_owner_has_edited_or_added_in_a_folder_that_was_there_before() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/grains", "first\n");
    sandbox.write("given/minion", "given: true\n");
    install(&sandbox, "-i web1");
    sandbox.write("salt/etc/salt/grains", "edited: true\n");
    sandbox.write("salt/etc/salt/minion", "later: true\n");
    sandbox.configure("-F -c given").exits(0);

    sandbox.shell("mb uninstall --purge --prefix salt").exits(0);

    assert_eq!(sandbox.shell("find salt -type f -exec cat {} + | sort").stdout, "edited: true\nlater: true\n");
}

#[test]
fn a_purge_that_has_to_leave_backups_leaves_no_receipt_however_the_last_run_ended() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion_id", "first\n");
    sandbox.configure("-i web1 -A 127.0.0.1:1").exits(0);
    sandbox.write("salt/etc/salt/minion_id", "third\n");
    sandbox.write(RECEIPT, sandbox.read(RECEIPT).replace("\"ok\": true", "\"ok\": false"));

    for _ in 0..2 {
        sandbox.shell("mb uninstall --purge --prefix salt").exits(0);
        assert!(!sandbox.has(RECEIPT));
        assert_eq!(sandbox.shell("find salt/var/lib -type f -exec cat {} +").stdout, "first\n");
    }
}

#[test]
fn a_salt_that_is_not_ours_stays_and_the_uninstall_fails() {
    let sandbox = Sandbox::new();
    let home = "salt/opt/saltstack/salt";
    for name in ["salt/__init__.py", "salt-3008.1.dist-info/RECORD"] {
        sandbox.write(&format!("{home}/lib/python3.11/site-packages/{name}"), "");
    }
    sandbox.write(&format!("{home}/salt-call"), "");

    for options in ["", "--purge", "--all"] {
        let run = sandbox.shell(&format!("mb uninstall --prefix salt {options}"));
        run.exits(1).says("Salt is still installed").never_says("Uninstalled");
        assert!(sandbox.has(&format!("{home}/salt-call")));
    }
}

#[test]
fn read_only_folders_are_no_obstacle_to_a_user_who_is_not_root() {
    let sandbox = Sandbox::new();
    sandbox.write("home/salt/etc/salt/theirs/file", "mine\n");
    // Modes do not bind root.
    let as_user = r#"cp "$0" home/mb; chmod 755 .; cd home
        [ "$(id -u)" != 0 ] || { chown -R 65534 .; run='setpriv --reuid 65534 --regid 65534 --clear-groups'; }
        chmod 555 salt/etc/salt/theirs
        $run ./mb -C --prefix salt -i web1 -A 127.0.0.1:1 && chmod 555 salt/etc/salt/minion.d || exit
        $run sed -i '/installed_by_us/s/false/true/' salt/var/lib/minion-bootstrap/receipt.json
        $run ./mb uninstall --purge --prefix salt"#;

    sandbox.shell(as_user).exits(0);

    assert_eq!(sandbox.shell("cd home; find salt -type f").stdout, "salt/etc/salt/theirs/file\n");
    assert_eq!(sandbox.mode("home/salt/etc/salt/theirs"), 0o555);
    sandbox.shell("chmod -R u+w home").exits(0);
}
