# shellcheck shell=sh
# Runs the dnf command after $1 for the release that dnf takes this host for, or else for release $1. In a root of its
# own dnf cannot tell, and on Amazon Linux the release is more than os-release says.
fallback=$1 dnf=$2
shift 2
release=$(cat /etc/dnf/vars/releasever 2>/dev/null) ||
    release=$(rpm -q --provides --whatprovides system-release | sed -n 's/^system-release(releasever) = //p' | head -n 1)
exec "$dnf" "--releasever=${release:-$fallback}" "$@"
