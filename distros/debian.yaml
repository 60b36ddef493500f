name: Debian, Ubuntu
family: debian
ids: [debian, ubuntu, devuan, raspbian, linuxmint]
package_managers: [apt]
fallback: true
stable: vendor
vendor_packages:
  base: salt-common
distro_packages:
  base: salt-common
python: [python3, python3-venv, python3-dev, gcc, g++]
# Ubuntu 20.04.
newer_python:
  "20": [python3.9, python3.9-venv, python3.9-dev, gcc, g++]
git: [git, ca-certificates]
end_of_life:
  debian: { "11": 2026-08-31, "12": 2028-06-30, "13": 2030-06-30 }
  ubuntu: { "22.04": 2027-06-01, "24.04": 2029-05-31, "25.10": 2026-07-09 }
tested: real Debian 12 and 13, under systemd, OpenRC, runit and SysV; for Ubuntu, real apt on Debian
