//! Debian hosts with a past: other sources, a broken package, a file system that runs nothing.

use crate::harness::Host;

#[test]
fn only_salts_repositories_are_set_aside_and_each_is_named() {
    let host = Host::debian();
    host.sh("sed -i 's/\\<mirror$/& saltstack.corp.example/' /etc/hosts");
    let debian = "deb http://saltstack.corp.example/debian bookworm main\n";
    host.write("/etc/apt/sources.list", debian);
    let old = "https://repo.saltproject.io/salt/py3/debian/12/amd64/latest";
    host.write("/etc/apt/sources.list.d/old.list", format!("deb {old} bookworm main\n"));

    host.install("-X -p hello").says(&format!("{old} in /etc/apt/sources.list.d/old.list")).never_says("corp.example");

    assert_eq!(host.read("/etc/apt/sources.list"), debian);
    assert!(!host.has("/etc/apt/sources.list.d/old.list"));

    // apt takes the dash for a removal, and succeeds.
    host.sh("dpkg --purge hello");
    host.bootstrap("-X -p hello-").exits(1).says("hello- is not installed");
    // A name that another package provides still counts.
    host.install("-X -p debconf-2.0");
}

#[test]
fn a_package_whose_script_fails_is_a_warning_unless_it_was_asked_for() {
    let host = Host::debian();
    host.write(
        "/root/broken/DEBIAN/control",
        "Package: broken\nVersion: 1\nArchitecture: all\nMaintainer: Lab\nDescription: x\n",
    );
    host.write("/root/broken/DEBIAN/postinst", "#!/bin/sh\nexit 1\n");
    host.sh("chmod +x /root/broken/DEBIAN/postinst && dpkg-deb --build /root/broken && ! dpkg -i /root/broken.deb");

    let run = host.install("-U -p hello").says("warning: a package that is not Salt's has failed");
    run.says("package broken (--configure)");
    assert!(host.is_running("salt-minion") && host.holds("hello"));
    assert_eq!(host.starts_of("salt-minion"), 1);

    host.bootstrap("-p broken").exits(1);
}

#[test]
fn a_salt_that_cannot_run_where_it_was_put_is_a_failure() {
    let host = Host::debian();
    host.sh("mount -t tmpfs -o noexec none /opt");

    host.bootstrap("-R mirror/slim -X -i web1 tarball").exits(1).says("cannot be run on this host").says("noexec");

    assert_eq!(host.sh("find /opt -type f"), "");
    assert!(!host.has("/etc/salt"));
}
