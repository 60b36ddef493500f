name: Azure Linux
family: photon
ids: [azurelinux, mariner]
# From release 4 on, `tdnf` is only a link to dnf 5.
package_managers: [dnf5, tdnf]
older_managers: { "2": tdnf, "3": tdnf }
stable: vendor
vendor_packages:
  base: salt
python: [python3, python3-devel, gcc, gcc-c++]
newer_python:
  "2": &before_fedoras_names [python3, python3-devel, python3-pip, python3-xml, build-essential]
  "3": *before_fedoras_names
end_of_life:
  mariner: { "2": 2025-07-31 }
own_link: /usr/sbin/minion-bootstrap
tested: real dnf 5 with rpm 6, on Debian 13; tdnf by plan alone
