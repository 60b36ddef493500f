# shellcheck shell=sh
# Prints the version of salt-minion that an upgrade would leave on a host of architecture $1 that has 3008.2.
rm -rf /root/apt
mkdir -p /root/apt/partial
for name in salt-common salt-minion; do
    printf '%s\n' "Package: $name" 'Status: install ok installed' "Architecture: $1" 'Version: 3008.2' ''
done >/root/status
set -- -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Dir::State::Lists=/root/apt -o Dir::State::status=/root/status \
    -o Dir::Etc::SourceList=/dev/null -o APT::Sandbox::User=root
apt-get "$@" update --error-on=any >&2
version=$(apt-get "$@" --simulate dist-upgrade | sed -n 's/^Inst salt-minion .*(\([^ ]*\) .*/\1/p')
echo "${version:-3008.2}"
