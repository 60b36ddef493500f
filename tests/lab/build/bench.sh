# shellcheck shell=bash
# What only the benchmark needs: Debian's full index at mirror/debian-full, and all that bootstrap-salt.sh fetches.
# on demand
# needs: release bench-rpms bench-upgrade managers newcomer python-sources
cp "$(built release)/source/salt/cloud/deploy/bootstrap-salt.sh" "$OUT"

for file in InRelease main/binary-amd64/Packages.xz main/i18n/Translation-en.xz; do
  curl -fsS --retry 3 --create-dirs -o "$OUT/www/debian-full/dists/bookworm/$file" "$(debian_upstream)/dists/bookworm/$file"
done
ln -s "$LAB/debian/www/debian/pool" "$OUT/www/debian-full/pool"
fetch_debian bookworm --install-recommends wget gnupg2 apt-transport-https pciutils python3-yaml procps sudo \
  dctrl-tools debconf-utils dmidecode net-tools lsb-release >/dev/null

install -D /dev/stdin "$OUT/www/saltstack/salt-install-guide/releases/latest/download/salt.sources" <<'SOURCES'
Types: deb
URIs: https://packages.broadcom.com/artifactory/saltproject-deb
Suites: stable
Components: main
Signed-By: /etc/apt/keyrings/salt-archive-keyring.pgp
SOURCES

# The archive's floor needs an xz, which hosts lack.
dpkg -x "$(fetch_debian bookworm xz-utils | grep /xz-utils_)" xz-utils
cp xz-utils/usr/bin/xz "$OUT"
