# shellcheck shell=bash
# Debian 12 with no CA store, procps, curl or ssh. The lab's CA is trusted again once ca-certificates is installed.
# needs: debian-12 keys
copy_image debian-12 minimal
in_image minimal SUDO_FORCE_REMOVE=yes apt-get purge -qq --auto-remove ca-certificates openssl procps curl openssh-server openssh-client sudo iproute2
rm -rf "$OUT/images/minimal/etc/ssl/certs"
mirror_debian bookworm ca-certificates
