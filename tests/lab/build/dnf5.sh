# shellcheck shell=bash
# Debian 13 with dnf 5, rpm 6 and zypper from the next Debian. It says that it is Fedora, and has mirror/base-rpm.
# needs: debian-13 keys rpms
copy_image debian-13 dnf5
install_in_image dnf5 forky dnf5 rpm zypper
root=$OUT/images/dnf5
ln -sf dnf5 "$root/usr/bin/dnf"
# Debian switches this plugin on without the program that it needs.
rm "$root/etc/dnf/libdnf5-plugins/local.conf"
# This libcurl asks DNS for an IPv6 address too, and would wait ten seconds for an answer.
sed -i "s/^hosts:.*/hosts: files/" "$root/etc/nsswitch.conf"

# Debian's rpm keeps its database in the home folder, so that no one takes it for the system's.
mkdir -p "$root"/etc/{rpm,yum.repos.d,zypp/repos.d}
echo '%_dbpath /var/lib/rpm' >"$root/etc/rpm/macros.lab"
key=/etc/apt/trusted.gpg.d/lab-debian.asc
cp "$(built rpms)"/www/base-rpm/lab-release-*.rpm "$root/tmp/"
in_image dnf5 sh -c "rpm --import $key && rpm --install /tmp/*.rpm && rm /tmp/*.rpm"
printf '%s\n' '[base]' name=Base baseurl=http://mirror/base-rpm enabled=1 gpgcheck=1 repo_gpgcheck=0 "gpgkey=file://$key" |
  tee "$root/etc/yum.repos.d/base.repo" >"$root/etc/zypp/repos.d/base.repo"
printf '%s\n' NAME=Fedora ID=fedora VERSION_ID=44 >"$root/etc/os-release"
