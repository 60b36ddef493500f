#!/bin/sh
# Written by minion-bootstrap, which starts Salt's daemons itself. It acts on that program's installs alone.
if [ -n "$MINION_BOOTSTRAP_HOLD" ]; then
    for word; do case $word in salt-*) exit 101 ;; esac; done
fi
[ ! -x /usr/sbin/policy-rc.d.before-minion-bootstrap ] || exec /usr/sbin/policy-rc.d.before-minion-bootstrap "$@"
