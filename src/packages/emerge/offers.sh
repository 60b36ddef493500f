# shellcheck shell=sh
# Lists the versions of $1 that Portage can install, testing ones included. It reads a view of its settings, which is
# made in the new folder $2, that leaves out our own mask.
set -e
view=$2/etc/portage
mkdir -p "$view"
ln -sf /etc/portage/* "$view"
if [ -e /etc/portage/package.mask/salt ]; then
    rm "$view/package.mask"
    mkdir "$view/package.mask"
    ln -s /etc/portage/package.mask/* "$view/package.mask"
    rm "$view/package.mask/salt"
fi
PORTAGE_CONFIGROOT=$2 ACCEPT_KEYWORDS="~$(portageq envvar ARCH)" portageq pquery "$1"
