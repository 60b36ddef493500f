# shellcheck shell=sh
# Runs rpm, with the arguments from $2 on, over every package file below the folder $1. Fails if there is none.
folder=$1
shift
[ -n "$(find "$folder" -name '*.rpm')" ] || { echo "no package was saved in $folder" >&2; exit 1; }
exec find "$folder" -name '*.rpm' -exec rpm "$@" {} +
