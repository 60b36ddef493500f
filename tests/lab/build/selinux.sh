# shellcheck shell=bash
# A host that runs Debian 12 in a virtual machine, with SELinux enforcing. Its command `guest` runs a line in there.
# on demand
# needs: debian-12 runtime
# tools: e2fsprogs openssh-client
copy_image debian-12 guest
guest=$OUT/images/guest
install_in_image guest bookworm linux-image-cloud-amd64 selinux-policy-default policycoreutils xz-utils
mkdir -p "$guest"/{root/.ssh,lab/bin}
cp -a "$(built runtime)/salt/." "$guest/lab/runtime"
ssh-keygen -q -t ed25519 -N '' -f key
cp key.pub "$guest/root/.ssh/authorized_keys"
printf '[Match]\nName=e*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' >"$guest/etc/systemd/network/lab.network"
in_image guest sh -c 'systemctl enable systemd-networkd && systemctl mask e2scrub_reap systemd-networkd-wait-online'
# The slim packages run the Salt in /lab/runtime, so that gets the labels of a whole one.
echo '/lab/runtime /opt/saltstack/salt' >>"$guest/etc/selinux/default/contexts/files/file_contexts.subs"
in_image guest sh -c 'umount /lab/runtime && setfiles -F -e /proc -e /dev -e /lab/cache /etc/selinux/default/contexts/files/file_contexts /'

copy_image debian-12 selinux
install_in_image selinux bookworm qemu-system-x86
machine=$OUT/images/selinux/machine
mkdir "$machine"
cp key "$guest"/boot/{vmlinuz,initrd.img}-* "$machine"
mke2fs -q -t ext4 -d "$guest" "$machine/disk" 3G
rm -r "$guest"
cp "$HERE"/build/selinux/* "$OUT/images/selinux/usr/local/bin"
