name: Photon OS
family: photon
ids: [photon]
package_managers: [tdnf]
fallback: true
stable: vendor
vendor_packages:
  base: salt
python: [python3, python3-devel, python3-pip, python3-xml, build-essential]
end_of_life:
  photon: { "3": 2024-03-01 }
own_link: /usr/sbin/minion-bootstrap
