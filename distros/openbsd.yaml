name: OpenBSD
family: openbsd
ids: [openbsd]
package_managers: [pkg_add]
init: rcctl
vendor_builds: false
stable: distro
distro_packages:
  base: salt
  parts: {}
# py3-pip brings the default Python, which has no name of its own among its branches.
python: [py3-pip, zeromq, rust]
commands_dir: /usr/local/bin
service_name: salt_{}
add_user:
  - [useradd, -g, =uid, -d, /opt/saltstack/salt, -s, /sbin/nologin, salt]
remove_user:
  - [userdel, salt]
  - [groupdel, salt]
end_of_life:
  # A release ends when the second after it appears, about a year later.
  openbsd: { "7.6": 2025-10-22, "7.7": 2026-05-31, "7.8": 2026-11-30 }
