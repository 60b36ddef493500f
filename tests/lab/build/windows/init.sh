#!/bin/bash
# Process 1 of a Windows host. Bash reaps orphans while it waits.
set -eu
mount -o bind,ro /lab/windows-runtime /lab/windows-runtime
rm -rf /tmp/.wine-* /tmp/wine-*

WINEPREFIX=/var/lib/wine LANG=C.UTF-8 /usr/lib/wine/wineserver --persistent
# The first program boots Windows, which starts the automatic services. They inherit its output, so it must stay.
windows 'Z:\lab\save-registry.exe' &
sleep infinity &
wait $!
