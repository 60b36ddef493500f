# shellcheck shell=sh
# Plants the owner's files, links and mounts in and around Salt's folders. Each file holds the word PLANTED.
set -e
plant() {
  mkdir -p "$(dirname "$1")"
  echo "# PLANTED $1" >"$1"
}
bind() {
  echo "$1 $2 none bind,nofail" >>/etc/fstab
  mount --bind "$1" "$2"
}
home=/opt/saltstack/salt
mkdir -p /disk/log /var/log/salt
bind /disk/log /var/log/salt
echo "a line of the minion" >/var/log/salt/minion
for file in $home/.gnupg/secring.gpg $home/.ssh/id_rsa /opt/saltstack/notes /opt/other/file \
  /etc/salt/gpgkeys/secring.gpg /etc/salt/minion.orig /etc/salt/minion~ /etc/salt/proxy.bak \
  /etc/salt/minion.d/mine.conf /etc/salt/pki/minion/notes \
  /var/log/salt/audit.txt /var/cache/salt/mine/file /srv/states/top.sls /srv/cached/file /srv/linked/file; do
  plant "$file"
done
for folder in $home /etc/salt /var/cache/salt/minion; do
  mkdir -p "$folder"
  ln -s /srv/linked "$folder/linked"
done
mkdir /etc/salt/states /var/cache/salt/minion/mounted
bind /srv/states /etc/salt/states
bind /srv/cached /var/cache/salt/minion/mounted
