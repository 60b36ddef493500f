#!/bin/sh
# chkconfig: 2345 98 03
# description: Keep or roll back the last change of minion-bootstrap
### BEGIN INIT INFO
# Provides: minion-bootstrap-watcher
# Required-Start: $remote_fs $network
# Required-Stop:
# Should-Start: salt-minion
# Default-Start: 2 3 4 5
# Default-Stop:
# Short-Description: Keep or roll back the last change of minion-bootstrap
### END INIT INFO
if [ "$1" = start ]; then
    @START@
fi
