# shellcheck shell=sh disable=SC2154
# cat takes the rest of a pipe from the shell: bash would read it one byte at a time.
find_script() {
    script=$0
    [ -f "$script" ] && sed 2q "$script" | grep -q 'bootstrap-salt.sh is cut short' && return
    script=$workdir/rest
    if [ -p "$0" ]; then
        cat "$0"
    elif [ -t 0 ]; then
        fail "run bootstrap-salt.sh with sh; it cannot be sourced"
    else
        cat
    fi >"$script" || fail "could not write to $workdir; name another folder with -T"
}

decode() {
    if command -v b64decode >/dev/null; then b64decode -r; else base64 -d; fi
}

get_program() {
    find_script
    [ "$(tail -n 1 "$script")" = '@LAST_LINE@' ] ||
        fail "bootstrap-salt.sh is cut short, so nothing was installed; download it again"
    LC_ALL=C sed -e "1,/^# $platform\$/d" -e '/^#/,$d' "$script" | decode | gzip -dc >"$program" ||
        fail "could not unpack minion-bootstrap: that takes an undamaged download, base64, gzip and room in $parent"
}
