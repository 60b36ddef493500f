name: openSUSE, SLES
family: suse
ids: [suse, opensuse, sles, sled]
package_managers: [zypper]
fallback: true
stable: vendor
vendor_packages:
  base: salt
distro_packages:
  base: salt
  parts:
    minion: [salt-minion]
    proxy: [salt-proxy]
    master: [salt-master]
    syndic: [salt-syndic]
    api: [salt-api]
    cloud: [salt-cloud]
    ssh: [salt-ssh]
python: [python3, python3-devel, gcc, gcc-c++]
newer_python:
  "15": [python311, python311-devel, gcc, gcc-c++]
end_of_life:
  opensuse: { "42.3": 2019-07-01 }
  opensuse-leap: { "15.6": 2026-04-30 }
  sles: { "12": 2024-10-31 }
  sled: { "12": 2024-10-31 }
own_link: /usr/sbin/minion-bootstrap
tested: real zypper and rpm, on Debian 13; SUSE's own Salt as empty stand-ins
