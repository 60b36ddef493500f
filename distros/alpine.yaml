name: Alpine
family: alpine
ids: [alpine]
package_managers: [apk]
fallback: true
init: openrc
vendor_builds: false
stable: distro
# apk adds the salt-*-openrc packages by itself where OpenRC is installed.
distro_packages:
  base: salt
  # salt-cloud and salt-ssh are in `salt`.
  parts:
    minion: [salt-minion]
    proxy: [salt-minion]
    master: [salt-master]
    syndic: [salt-syndic]
    api: [salt-api]
python: [python3, python3-dev, g++, linux-headers, openssl-dev]
add_user:
  - [addgroup, -S, salt]
  - [adduser, -S, -D, -H, -h, /opt/saltstack/salt, -G, salt, salt]
remove_user:
  - [deluser, salt]
end_of_life:
  alpine: { "3.21": 2026-11-01, "3.22": 2027-05-01, "3.23": 2027-11-01 }
tested: apk by plan alone; real OpenRC, on Debian
