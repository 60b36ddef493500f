# shellcheck shell=sh
# Fails unless the host has each package named. rpm cannot be asked about a group, a pattern or a file to install.
for wanted; do
    case $wanted in
        [!~!]*[!A-Za-z0-9_.+-]* | @* | *.rpm) continue ;;
    esac
    rpm -q --quiet "$wanted" || rpm -q --quiet --whatprovides "$wanted" || { echo "$wanted is not installed" >&2 && exit 1; }
done
