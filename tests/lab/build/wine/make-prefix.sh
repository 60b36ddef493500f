#!/bin/sh
# Runs in the image.
set -eu
export PATH="$PATH:/usr/lib/wine" LANG=C.UTF-8 HOME=/root WINEPREFIX=/var/lib/wine WINEDEBUG=-all
# Otherwise Wine offers to download .NET and a browser, and a debugger that crashes starts another without end.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='

wine64 wineboot --init
wine64 winecfg -v win10
wine64 reg add 'HKCU\Software\Wine\Drivers' /v Graphics /d null /f
# A program that crashes ends, and waits for no debugger's window.
wine64 reg delete 'HKLM\Software\Microsoft\Windows NT\CurrentVersion\AeDebug' /f
# A host has no devices, and each of these would be a process.
for service in winebus winebth wineusb; do
  wine64 reg add "HKLM\\System\\CurrentControlSet\\Services\\$service" /v Start /t REG_DWORD /d 4 /f
done
wineserver --kill
wineserver --wait
echo disable >"$WINEPREFIX/.update-timestamp"
ln -s "$WINEPREFIX/drive_c" /c
