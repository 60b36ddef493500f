#!/bin/sh
# Stands in for the program. It prints its arguments, and keeps a copy of the folder that it is given.
for argument; do
  printf '%s\0' "$argument"
  case $argument in --config-dir="$SCRATCH"/*) cp -R "${argument#*=}/." handed ;; esac
done
[ -z "${COMPLAINT-}" ] || echo "$COMPLAINT" >&2
pwd >"$SCRATCH/../ran-in"
exit "${STATUS:-0}"
