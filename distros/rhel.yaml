name: RHEL, CentOS Stream, Alma, Rocky, Oracle
family: rhel
ids: [rhel, centos, almalinux, rocky, ol, scientific, cloudlinux, hce, openEuler]
package_managers: [dnf, yum]
older_managers: { "7": yum }
fallback: true
stable: vendor
vendor_packages:
  base: salt
distro_packages:
  base: salt
python: [python3, python3-devel, gcc, gcc-c++]
newer_python:
  "8": [python3.11, python3.11-devel, gcc, gcc-c++]
end_of_life:
  rhel: { "7": 2024-06-30, "8": 2029-05-31, "9": 2032-05-31 }
  centos: { "8": 2024-05-31, "9": 2027-05-31 }
  ol: { "7": 2024-12-31 }
  scientific: { "7": 2024-06-30 }
own_link: /usr/sbin/minion-bootstrap
tested: real dnf 4 and rpm, on Debian 13; yum by plan alone
