# shellcheck shell=bash
# Debian 13 with Wine, and a prefix that is ready to boot. The step `windows` makes a host of it.
# needs: debian-13
copy_image debian-13 wine
install_in_image wine trixie libfontconfig1 libfreetype6 libunwind8 libz-mingw-w64

# Most of what Wine depends on is for pictures and sound.
debian_apt trixie download libwine wine64
cp ./*.deb "$OUT/images/wine/tmp/"
in_image wine sh -c 'dpkg --install --force-depends --force-unsafe-io /tmp/*.deb && rm /tmp/*.deb'

install "$HERE/build/wine/make-prefix.sh" "$OUT/images/wine/tmp/"
in_image wine /tmp/make-prefix.sh
rm -r "$OUT"/images/wine/tmp/*
