# shellcheck shell=sh
# Runs a command that removes packages, and then makes a link again that has gone with them. dpkg takes a link to a
# folder for the folder that it was to remove.
link=$1 target=$2
shift 2
"$@"
status=$?
if [ ! -e "$link" ] && [ ! -L "$link" ]; then
    mkdir -p "${link%/*}/" && ln -s -- "$target" "$link" || exit
fi
exit $status
