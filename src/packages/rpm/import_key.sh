# shellcheck shell=sh
# Imports the key file $1, and lists in the file $2 the keys that rpm did not trust before.
before=$(rpm -q gpg-pubkey)
rpm --import "$1" || exit
rpm -q gpg-pubkey | grep -vxF "$before" >"$2"
exit 0
