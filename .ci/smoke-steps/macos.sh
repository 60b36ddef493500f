# shellcheck shell=sh
# macos.sh PROGRAM TYPE
# The smoke test on macOS, as root. It installs Salt on this very host, so it is for a runner that is thrown away.
set -eu
type=$2
fail() { echo "smoke: $*" >&2 && exit 1; }
is_running() { pgrep -f '/salt-minion' >/dev/null; }
# At this level the minion logs each of its starts.
run() { sh bootstrap-salt.sh -A 127.0.0.1 -i smoke --set log_level_logfile=info "$@" "$type"; }

"$1" launcher >bootstrap-salt.sh

if [ "$type" = tarball ]; then
  run -X
else
  status=0
  refusal=$(run -X 2>&1) || status=$?
  case $status:$refusal in 2:*tarball*) ;; *) fail "-X with the package was not refused: $refusal" ;; esac
fi
if is_running || [ -e /etc/salt/pki/minion/minion.pem ]; then fail "the minion was started under -X"; fi

run
is_running || fail "the minion is not running"
launchctl print system/com.saltstack.salt.minion >/dev/null || fail "launchd does not know the minion"

second_run=$(run --json)
echo "$second_run" | grep -Eq '"changed": ?false' || fail "the second run changed something: $second_run"
starts=$(grep -ci 'Setting up the Salt minion' /var/log/salt/minion) || true
[ "$starts" = 1 ] || fail "the minion was started $starts times"

sh bootstrap-salt.sh uninstall --purge
! is_running || fail "the uninstall left Salt running"
[ ! -e /Library/LaunchDaemons/com.saltstack.salt.minion.plist ] || fail "the uninstall left the minion's service"
