# shellcheck shell=sh
# The smoke test itself, inside the container. Its arguments go to the program.
set -eu
program=/root/minion-bootstrap
fail() { echo "smoke: $*" >&2 && exit 1; }

# At this level a daemon logs each of its starts, whatever the init system.
mkdir -p /etc/salt/minion.d /etc/salt/master.d
echo 'log_level_logfile: info' >/etc/salt/minion.d/smoke.conf
printf '%s\n' 'log_level_logfile: info' 'worker_threads: 3' >/etc/salt/master.d/smoke.conf

$program -Q -i smoke "$@"
salt --timeout 60 --out txt smoke test.ping | grep -x 'smoke: True' || fail "the minion does not answer"

second_run=$($program --json -Q -i smoke "$@")
echo "$second_run" | grep -Eq '"changed": ?false' || fail "the second run changed something: $second_run"

for daemon in minion master; do
  starts=$(grep -ci "Setting up the Salt $daemon" "/var/log/salt/$daemon") || true
  [ "$starts" = 1 ] || fail "the $daemon was started $starts times"
done

$program uninstall --purge
hash -r
! command -v salt-minion || fail "the uninstall left Salt's commands"
! grep -lsa '/salt-m[ia]' /proc/[0-9]*/cmdline || fail "the uninstall left Salt running"
