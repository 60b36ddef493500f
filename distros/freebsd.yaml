name: FreeBSD
family: freebsd
ids: [freebsd]
package_managers: [pkg]
init: rc
vendor_builds: false
stable: distro
# By its origin, since its name changes with the default Python, as in py311-salt.
distro_packages:
  base: sysutils/py-salt
  parts: {}
# The package index has no wheels for the BSDs, and cryptography is built with Rust.
python: [python3, libzmq4, rust]
config_dir: /usr/local/etc/salt
commands_dir: /usr/local/bin
service_name: salt_{}
add_user:
  - [pw, useradd, salt, -d, /opt/saltstack/salt, -s, /usr/sbin/nologin]
remove_user:
  - [pw, userdel, salt]
end_of_life:
  freebsd:
    "13": 2026-04-30
    "14": 2028-11-30
    "14.0": 2024-09-30
    "14.1": 2025-03-31
    "14.2": 2025-09-30
    "14.3": 2026-06-30
    "14.4": 2026-12-31
    "15.0": 2026-09-30
