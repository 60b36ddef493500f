#!/bin/sh
# A minion from a bare pip in a virtual environment, with no service file. Usage: floor-pip.sh ID VERSION
set -eu

mkdir -p /etc/salt
echo "id: $1" >/etc/salt/minion
python3 -m venv /opt/salt
/opt/salt/bin/pip install --quiet --index-url https://mirror/pypi-sources "salt==$2"
systemd-run --quiet --unit salt-minion /opt/salt/bin/salt-minion
