#!/bin/sh
# A minion from the vendor's packages with a bare dnf: nothing pinned, held or checked. Usage: floor-dnf.sh ID
set -eu
repository=https://mirror/artifactory

mkdir -p /etc/salt
echo "id: $1" >/etc/salt/minion
printf '%s\n' '[salt]' name=Salt "baseurl=$repository/saltproject-rpm" gpgcheck=1 \
  "gpgkey=$repository/api/security/keypair/SaltProjectKey/public" >/etc/yum.repos.d/salt.repo
dnf --assumeyes --quiet --setopt=install_weak_deps=0 install salt-minion
systemctl enable --now salt-minion
