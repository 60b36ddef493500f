# shellcheck shell=sh
# Does outside /etc/salt what a purge of these packages would have done, had finish_removal.sh not kept it from that.
for package; do
    case $package in
        salt-common) rm -f /etc/logrotate.d/salt-common && continue ;;
        salt-master) rm -f /etc/ufw/applications.d/salt.ufw ;;
        salt-minion | salt-syndic | salt-api) ;;
        *) continue ;;
    esac
    rm -f "/etc/init.d/$package"
    update-rc.d "$package" remove
    DPKG_MAINTSCRIPT_PACKAGE=$package deb-systemd-helper purge "$package.service"
    echo PURGE | debconf-communicate "$package"
done
