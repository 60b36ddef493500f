#!/bin/bash
# floor-rollout.sh VERSION BATCH...: upgrades each batch of minions with nothing but Salt, apt and systemd.
set -e
version=$1
upgrade="rm /etc/apt/preferences.d/salt* && apt-get -q update && apt-get -qy install salt-common=$version salt-minion=$version"
for batch in "${@:2}"; do
  salt --list "$batch" cmd.run "systemd-run sh -c '$upgrade; systemctl restart salt-minion'"
  for minion in ${batch//,/ }; do
    until salt --timeout 2 --out txt "$minion" grains.get saltversion | grep -q " $version$"; do sleep 2; done
  done
done
