# shellcheck shell=sh
# Runs the command that is given, to fetch an index, if the host has none. It stays only if the system is up to date.
set -e
folder=$(pacman-conf DBPath)/sync
! ls "$folder"/*.db >/dev/null 2>&1 || exit 0
"$@"
if pacman --query --upgrades | grep -qv '\[ignored]'; then
    rm -f "$folder"/*.db "$folder"/*.db.sig
    echo 'the system is behind its mirrors, so installing a package would be a partial upgrade' >&2
    exit 1
fi
