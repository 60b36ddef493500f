# shellcheck shell=sh
# Runs the command after $2. Once that compiles the library in $1, $2 more processes work through it from the other end.
home=$1 helpers=$2
shift 2
"$@" &
install=$!
while kill -0 "$install" 2>/dev/null; do
    if grep -qsazx 'compileal[l]' /proc/[0-9]*/cmdline; then
        find "$home/lib" -name '*.py' -print0 | sort -zr |
            xargs -0 -r -n 200 -P "$helpers" "$home/bin/python3" -I -m compileall -qq
        break
    fi >/dev/null 2>&1
    sleep 0.1
done
wait "$install"
