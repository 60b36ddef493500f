# shellcheck shell=sh
# Compiles the library of the Python in $1, in $2 processes. compileall's own -j spends a third more processor time.
find "$1/lib" -name '*.py' -print0 | xargs -0 -r -n 200 -P "$2" "$1/bin/python3" -I -m compileall -qq
