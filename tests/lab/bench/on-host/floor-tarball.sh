#!/bin/sh
# A minion from the vendor's archive with one pipe: no checksum and no service file. Usage: floor-tarball.sh ID VERSION
set -eu
archive=https://mirror/artifactory/saltproject-generic/onedir/$2/salt-$2-onedir-linux-x86_64.tar.xz

mkdir -p /etc/salt /opt/saltstack
echo "id: $1" >/etc/salt/minion
curl -fsSL "$archive" | /lab/tools/xz --decompress | tar --extract --directory /opt/saltstack
systemd-run --quiet --unit salt-minion /opt/saltstack/salt/salt-minion
