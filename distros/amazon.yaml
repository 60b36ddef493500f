name: Amazon Linux
family: amazon
ids: [amzn]
package_managers: [dnf, yum]
older_managers: { "2": yum, "2018": yum }
stable: vendor
vendor_packages:
  base: salt
python: [python3, python3-devel, gcc, gcc-c++]
end_of_life:
  amzn: { "2": 2026-06-30, "2018": 2023-12-31, "2023": 2029-06-30 }
own_link: /usr/sbin/minion-bootstrap
tested: real dnf 4 and rpm, on Debian 13; yum by plan alone
