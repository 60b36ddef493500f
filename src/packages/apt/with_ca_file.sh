# shellcheck shell=sh
# Runs the apt-get after $2 trusting the CA file $1 besides the usual ones: on the server $2, and wherever it redirects.
usual=/etc/ssl/certs/ca-certificates.crt
eval "$(apt-config shell usual Acquire::https::CaInfo)"
both=$(mktemp /run/minion-bootstrap-ca.XXXXXX 2>/dev/null || mktemp) || exit
trap 'rm -f "$both"' EXIT
{ cat "$usual" 2>/dev/null; echo; cat "$1"; } >"$both" && chmod 644 "$both" || exit
server=$2
shift 2
"$@" -o "Acquire::https::CaInfo=$both" -o "Acquire::https::$server::CaInfo=$both"
