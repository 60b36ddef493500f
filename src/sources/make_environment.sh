# shellcheck shell=sh
# Runs venv, with the arguments after $2, on a Python of version $1 or later: $2, or if that is empty the first that fits.
oldest=$1 named=$2
shift 2
check='import sys; sys.exit(sys.version_info < tuple(map(int, sys.argv[1].split("."))))'
for python in "${named:-python3}" python3.12 python3.11 python3.13 python3.14 python3.10 python3.9; do
    ! "$python" -c "$check" "$oldest" 2>/dev/null || exec "$python" -I -m venv "$@"
    [ -z "$named" ] || break
done
found=$("${named:-python3}" --version 2>&1) || found='not installed'
echo "Salt needs Python $oldest or later, and ${named:-python3} is $found" >&2
exit 1
