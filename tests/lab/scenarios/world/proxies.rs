//! Proxies as the world has them.

use crate::harness::{Host, PROGRAM, Proxy, built, mirror};
use crate::scenarios::systems_packages::{LEAP, ROCKY, posing_as};

fn with_repo_key(host: Host) -> Host {
    host.write("/root/salt.asc", std::fs::read(built("keys").join("salt.asc")).unwrap());
    host
}

fn checksum_of_3008_1(host: &Host) -> String {
    let archive = "https://mirror/slim/saltproject-generic/onedir/3008.1/salt-3008.1-onedir-linux-x86_64.tar.xz";
    format!("--sha256 {}", host.sh(&format!("curl -fsS {archive} | sha256sum | cut -c1-64")))
}

#[test]
fn debians_squid_as_it_comes_carries_plain_http_and_https() {
    let host = with_repo_key(Host::debian());
    host.apt_install("squid");
    host.wait_until("ss -Hltn sport = 3128 | grep -q .");
    let through_squid = "-X -H http://localhost:3128";

    host.install(&format!("{through_squid} -l {} tarball 3008.1", checksum_of_3008_1(&host)));
    host.install(&format!("{through_squid} tarball 3008.2"));
    host.bootstrap("uninstall").succeeds();
    host.install(&format!("{through_squid} -l --repo-key /root/salt.asc stable"));

    host.wait_until("grep -q 'GET http://mirror/slim/saltproject-deb/pool/salt-minion' /var/log/squid/access.log");
    let log = host.read("/var/log/squid/access.log");
    assert!(log.contains("GET http://mirror/slim/saltproject-generic/onedir/3008.1/"), "{log}");
    assert!(log.contains("CONNECT mirror:443") && !log.contains("DENIED"), "{log}");
}

#[test]
fn plain_http_brings_the_proxys_login_and_a_socks_proxy_is_refused() {
    let (host, proxy) = (Host::debian(), Proxy::start());

    let socks = host.run(&format!("all_proxy=socks5://me:sesame@{}:1080 {PROGRAM} -R mirror/slim", proxy.host.address));
    socks.exits(1).says("is a SOCKS proxy").says("hint: name an HTTP proxy").never_says("sesame");

    let line = format!("-X -l -H {} -R lab:s3cret@mirror/login/slim {}", proxy.url(), checksum_of_3008_1(&proxy.host));
    proxy.confine(&host);
    host.bootstrap(&format!("{line} tarball 3008.1")).succeeds();
    assert_eq!(mirror::requests_from(&host), [""; 0]);
}

#[test]
fn a_download_that_is_redirected_goes_through_the_proxy_too_and_without_the_login() {
    let proxy = Proxy::start();
    let cases = [(None, "stable"), (None, "tarball"), (Some(ROCKY), "stable"), (Some(LEAP), "stable")];
    for (os_release, source) in cases {
        let host = os_release.map_or_else(Host::debian, posing_as);
        proxy.confine(&host);

        host.bootstrap(&format!("-X -H {} -R lab:s3cret@mirror/redirect/login/slim {source}", proxy.url())).succeeds();
    }
    let second_hops = mirror::requests_from(&proxy.host).into_iter().filter(|line| line.contains("//downloads.mirror"));
    let statuses: Vec<String> = second_hops.map(|line| line[..3].into()).collect();
    assert!(statuses.len() >= 7 && statuses.iter().all(|status| status == "200"), "{statuses:?}");
}
