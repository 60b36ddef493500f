# shellcheck shell=sh
# Prints what each package provides and needs, which are on hold, and what the logs say of installs, oldest first.
logs() {
  # shellcheck disable=SC2011 # Only ls sorts log.10.gz after log.9.gz.
  ls -vr "$1"* 2>/dev/null | xargs -r gzip -dcf
}
# shellcheck disable=SC2016
dpkg-query -W -f='package\t${Package}\t${Provides}\t${Pre-Depends},${Depends}\n' || exit
# shellcheck disable=SC2016
dpkg-query -W -f='${db:Status-Want}\t${Package}\n' | grep '^hold'
logs /var/log/dpkg.log | grep -a '^[-0-9]* [:0-9]* install '
logs /var/log/apt/history.log | grep -aE '^(Start-Date|Commandline|Install|End-Date): '
exit 0
