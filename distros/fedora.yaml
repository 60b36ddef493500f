name: Fedora
family: fedora
# Nobara's ID_LIKE begins with rhel.
ids: [fedora, nobara]
package_managers: [dnf]
stable: vendor
vendor_packages:
  base: salt
distro_packages:
  base: salt
python: [python3, python3-devel, gcc, gcc-c++]
# Later releases give their own date, as SUPPORT_END.
end_of_life:
  fedora: { "35": 2022-12-13 }
tested: real dnf 5 with rpm 6, and dnf 4, on Debian 13
