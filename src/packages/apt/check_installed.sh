# shellcheck shell=sh
# Fails unless the host has each package named, in any way that apt takes: NAME, NAME=VERSION, a provided name and so on.
for wanted; do
    case $(dpkg-query -W -f='${db:Status-Status} ${Package}=${Version}' -- "${wanted%%=*}" 2>/dev/null) in
        "installed $wanted" | "installed $wanted="*) continue ;;
        unpacked* | half-* | triggers-*) ;;
        *) ! apt-get --simulate install "$wanted" | grep -Eq 'is already the newest|^Inst [^ ]* \[' || continue ;;
    esac
    echo "$wanted is not installed" >&2
    exit 1
done
