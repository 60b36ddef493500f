# shellcheck shell=sh
# Prints what a step may have changed, one fact a line. It first waits for whatever a killed run has left running.
tries=0
while [ $((tries += 1)) -le 200 ] && pgrep -x 'minion-bootstra|apt-get|dpkg|dnf|rpm' >/dev/null; do sleep 0.3; done

grep -rsoE 'theirs-[0-9]+-mark' /etc/salt /etc/apt /etc/yum.repos.d /var/lib/minion-bootstrap | sed 's/^/mark /'
grep -rs '^# PLANTED' /opt /etc/salt /var/log/salt /var/cache/salt /srv | sed 's/^/planted /'
find /opt /etc/salt -lname /srv/linked 2>/dev/null | sed 's/^/planted /'
if [ -d /etc/yum.repos.d ]; then
  rpm -qa --queryformat 'package %{NAME}\nfile %{NEVRA}\n' 'salt*' hello
  files_of() { rpm -ql "$1"; }
else
  # shellcheck disable=SC2016
  dpkg-query -Wf '${db:Status-Status} ${Package}\n' 'salt-*' hello 2>/dev/null | sed -n 's/^installed /package /p'
  files_of() { cat "/var/lib/dpkg/info/$1.list" 2>/dev/null; }
fi
for package in salt salt-common salt-minion salt-ssh hello; do
  files_of $package | grep -E '^/(usr/bin|opt/saltstack/salt/bin)/' | while read -r path; do
    [ -e "$path" ] || echo "broken $package"
  done
done
# A power cut can empty a key that Salt has just made.
find /etc/salt/pki/minion/minion.pem -size +0 -exec sha256sum {} + 2>/dev/null | sed 's/^/key /'
# A minion writes its id, keys and schedule whenever it likes.
find /etc/salt /etc/apt /etc/yum.repos.d /var/lib/dpkg/status /opt/saltstack/salt/_version.txt -name pki -prune -o \
  -type f ! -name minion_id ! -name _schedule.conf -exec cksum {} + 2>/dev/null | sed 's/^/file /'
awk '$4 == "00010000" && $8 ~ /minion_event_.*_pub/ { print "daemon", $7 }' /proc/net/unix
