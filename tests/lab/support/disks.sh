# shellcheck shell=bash
# Disks that a power cut can strike. Each is an ext4 file system in a file, mounted at $LAB/disks/HOST.

make_disk() {
  mkdir -p "$LAB/disks/$1"
  truncate --size 4G "$LAB/disks/$1.img"
  mkfs.ext4 -q -E lazy_journal_init=1 "$LAB/disks/$1.img"
  mount_disk "$1"
}

# Without its background work on empty inode tables, which would write hundreds of megabytes.
mount_disk() { mount -o loop,noinit_itable "$LAB/disks/$1.img" "$LAB/disks/$1"; }

unmount_disk() {
  local deadline=$((SECONDS + 120))
  umount "$LAB/disks/$1"
  # The loop device lives on for as long as any container's mounts refer to it.
  while [[ -n $(losetup --associated "$LAB/disks/$1.img") ]]; do
    ((SECONDS < deadline)) || die "the disk of $1 is still in use"
    sleep 0.2
  done
}

# Whatever the host has written and not synced is lost.
cut_power() {
  [[ -e $LAB/disks/$1.img ]] || die "$1 was not booted with --own-disk"
  python3 "$HERE/support/stop-disk.py" "$LAB/disks/$1"
  docker kill "$1" >/dev/null
  docker wait "$1" >/dev/null
  unmount_disk "$1"
  mount_disk "$1"
  start_host "$1"
}

remove_disk() {
  [[ -e $LAB/disks/$1.img ]] || return 0
  ! mountpoint --quiet "$LAB/disks/$1" || umount --lazy "$LAB/disks/$1"
  rmdir "$LAB/disks/$1"
  rm "$LAB/disks/$1.img"
}
