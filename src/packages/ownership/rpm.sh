# shellcheck shell=sh
# Prints what each package needs, what the named ones provide, and what the logs say of installs, oldest first.
logs() {
  # shellcheck disable=SC2011 # Only ls sorts log.10 after log.9.
  ls -vr "$1"* 2>/dev/null | xargs -r gzip -dcf
}
rpm -qa --queryformat '[needs %{=NAME} %{REQUIRENAME}\n]' || exit
# A package may need a program by its path.
rpm -q --queryformat 'time %{NAME} %{INSTALLTIME}\n[gives %{=NAME} %{PROVIDENAME}\n][file %{=NAME} %{FILENAMES}\n]' "$@" |
  grep -aE '^(time|gives) |^file .*bin/'
{ logs /var/log/yum.log; logs /var/log/dnf.rpm.log; } | grep -a ' Installed: '
grep -asE '^[^|#]*\|(install|remove )\|' /var/log/zypp/history | cut -d'|' -f1-3
exit 0
