# shellcheck shell=sh
# The first process of a smoke test's container. Public images come without their init, so this installs it and becomes it.
set -eu
has() { command -v "$1" >/dev/null; }

if has apk; then
  apk add openrc
  sed -i /getty/d /etc/inittab
  printf '%s\n' 'rc_sys="docker"' 'rc_provide="net"' >>/etc/rc.conf
  exec /sbin/init
fi

if [ -x /usr/lib/systemd/systemd ]; then
  :
elif has apt-get; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends systemd dbus
elif has tdnf; then
  tdnf install -y systemd rpm shadow
elif has dnf; then
  dnf install -y systemd
elif has zypper; then
  zypper --non-interactive install systemd
fi
# An Arch host is kept up to date as a whole, and its image may be behind.
! has pacman || pacman --sync --refresh --sysupgrade --noconfirm

mount -o remount,rw /sys/fs/cgroup
systemctl mask systemd-firstboot.service systemd-sysctl.service systemd-binfmt.service getty.target
exec /usr/lib/systemd/systemd
