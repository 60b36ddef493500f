# shellcheck shell=sh
# Runs the command that removes Salt's packages, and then ends dpkg's record of them while every file stays in place.
# As long as that record lasts, anyone's `apt purge '~c'` deletes the configuration and disables the daemons.
set -e
"$@"

# All of Salt's, since a run that was cut off may have removed some of them.
set --
for part in common minion master syndic api proxy cloud ssh; do
    package=salt-$part
    [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = config-files ] || continue
    # The removal has switched off the script by this name, though it may be ours and still in use.
    script=/etc/init.d/$package
    if [ -f "$script" ] && ! dpkg-query -W -f='${Conffiles}' "$package" | grep -q "$(md5sum <"$script" | cut -c1-32)"; then
        chmod +x "$script"
    fi
    # A purge runs this script, which in older packages deletes the keys too, and deletes what this list names.
    rm -f "/var/lib/dpkg/info/$package.postrm"
    : >"/var/lib/dpkg/info/$package.list"
    set -- "$@" "$package"
done
[ $# != 0 ] || exit 0
sync -f /var/lib/dpkg/info
exec dpkg --purge "$@"
