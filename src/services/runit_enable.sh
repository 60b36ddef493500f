# shellcheck shell=sh
# Links the service $1 as $2 without starting it. runit starts a service as soon as it sees the link, unless there is
# a file `down` at that moment.
set -e
touch "$1/down"
ln -sfn "$1" "$2"
# shellcheck disable=SC3013
if [ /proc/1/root -ef / ] && grep -qsx runsvdir /proc/[0-9]*/comm; then
    until sv status "$1" >/dev/null; do sleep 0.2; done
fi
rm "$1/down"
