# shellcheck shell=sh
# Prints those of the packages named after $1 that can go together. $1 is a command that pretends to remove packages.
trial=$1 gone=' ' before=''
shift
# shellcheck disable=SC2086
until [ "$gone" = "$before" ]; do
    before=$gone
    for name; do
        case $gone in *" $name "*) ;; *) ! $trial $gone "$name" >/dev/null 2>&1 || gone="$gone$name " ;; esac
    done
done
echo "unneeded:$gone"
