# shellcheck shell=sh
# Upgrades a root of architecture $1 that has 3008.2, with this host's sources and locks, and prints its salt-minion's version.
root=/root/stand-in
rm -rf $root
mkdir -p $root/etc/zypp/repos.d
rpm --root $root --import /etc/pki/rpm-gpg/RPM-GPG-KEY-salt
for name in salt salt-minion; do
    curl -fsS -o "$root/$name.rpm" "https://mirror/later/saltproject-rpm/$name-3008.2-0.$1.rpm"
done
rpm --root $root --install --ignorearch $root/*.rpm
if [ "${tool:?}" = dnf ]; then
    dnf -y --installroot=$root --releasever=9 --forcearch="$1" --setopt=reposdir=/etc/yum.repos.d --repo=salt upgrade >&2
else
    cp /etc/zypp/locks $root/etc/zypp/
    cp /etc/zypp/repos.d/salt.repo $root/etc/zypp/repos.d/
    printf '[main]\narch = %s\n' "$1" >/root/zypp.conf
    ZYPP_CONF=/root/zypp.conf zypper --non-interactive --root $root update >&2
fi
rpm --root $root -q --queryformat '%{VERSION}' salt-minion
