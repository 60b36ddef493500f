# shellcheck shell=sh
# Prints what a step may have changed, one fact a line. It first waits for whatever a killed run has left running.
tries=0
while [ $((tries += 1)) -le 400 ] && pgrep -x 'minion-bootstra|apt-get|dpkg' >/dev/null; do sleep 0.3; done

grep -rsoE 'theirs-[0-9]+-mark' /etc/salt /etc/apt /var/lib/minion-bootstrap | sed 's/^/mark /'
# shellcheck disable=SC2016
dpkg-query -Wf '${db:Status-Status} ${Package}\n' 'salt-*' hello 2>/dev/null | sed -n 's/^installed /package /p'
for package in salt-common salt-minion salt-ssh hello; do
  grep -sE '^/(usr/bin|opt/saltstack/salt/bin)/' "/var/lib/dpkg/info/$package.list" | while read -r path; do
    [ -e "$path" ] || echo "broken $package"
  done
done
sha256sum /etc/salt/pki/minion/minion.pem 2>/dev/null | sed 's/^/key /'
# A minion writes its id, keys and schedule whenever it likes.
find /etc/salt /etc/apt /var/lib/dpkg/status /opt/saltstack/salt/_version.txt -name pki -prune -o \
  -type f ! -name minion_id ! -name _schedule.conf -exec cksum {} + 2>/dev/null | sed 's/^/file /'
awk '$4 == "00010000" && $8 ~ /minion_event_.*_pub/ { print "daemon", $7 }' /proc/net/unix
