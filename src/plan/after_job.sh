# shellcheck shell=sh
# Waits, an hour at most, for the Salt job in the process $1 to return, and then runs the rest of its arguments.
job=$1 waited=0
shift
while kill -0 "$job" 2>/dev/null && [ $((waited += 1)) -lt 3600 ]; do sleep 1; done
# The job's result is still on its way to the master.
sleep 2
exec "$@"
