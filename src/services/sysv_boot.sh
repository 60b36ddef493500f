# shellcheck shell=sh
# $1 is enable or disable, and $2 the service.
if command -v update-rc.d >/dev/null; then
    if [ "$1" = enable ]; then update-rc.d "$2" defaults && update-rc.d "$2" enable; else update-rc.d -f "$2" remove; fi
else
    if [ "$1" = enable ]; then chkconfig --add "$2" && chkconfig "$2" on; else chkconfig --del "$2"; fi
fi
