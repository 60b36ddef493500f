#!/bin/sh
# Configures each prefix that is named, and leaves there a list of its name, the exit status and the result.
for prefix; do
  role=
  [ ! -e "$prefix/etc/salt/master" ] || role=-M
  result=$(minion-bootstrap --json -C $role --prefix "$prefix" 2>/dev/null)
  printf '["%s", %s, %s]\n' "${prefix##*/}" $? "$result" >"$prefix/ours.json"
done
