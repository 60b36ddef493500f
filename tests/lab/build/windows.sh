# shellcheck shell=bash
# A host that runs Windows programs under Wine. It has no Salt, but it has the runtime that slim packages borrow.
# needs: wine windows-python
# tools: gcc-mingw-w64-x86-64-win32
root=$OUT/images/windows
mkdir "$OUT/images"
# Links, since it is large. Nothing below may write to a file that is already there.
cp -al "$(image wine)" "$root"
cp -al "$(built windows-python)/runtime" "$root/lab/windows-runtime"

rm "$root/usr/sbin/init"
install "$HERE/build/windows/init.sh" "$root/usr/sbin/init"
install "$HERE/build/windows/windows.pl" "$root/usr/local/bin/windows"
printf '#!/bin/sh\n[ -e /run/booted ]\n' | install /dev/stdin "$root/etc/lab-booted"
x86_64-w64-mingw32-gcc -Wall -Werror -s -o "$root/lab/save-registry.exe" "$HERE/build/windows/save-registry.c"
