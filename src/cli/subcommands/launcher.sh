#!/bin/sh
trap 'echo "error: bootstrap-salt.sh is cut short, so nothing was installed; download it again" >&2; exit 1' EXIT

# bootstrap-salt.sh: unpacks minion-bootstrap @VERSION@ from the end of this file and runs it.
# Try it with --help. Made by `minion-bootstrap launcher` for: @PLATFORMS@
#
# A shell runs nothing between the outer braces until it has read them both.
{
    fail() {
        echo "error: $*" >&2
        exit 1
    }

    choose_platform() {
        machine=$(uname -m)
        case $machine in
            amd64) machine=x86_64 ;;
            arm64) machine=aarch64 ;;
            armv*) machine=arm ;;
        esac
        platform=$(uname -s)-$machine
        packed='@PLATFORMS@'
        case " $packed " in
            *" $platform "*) ;;
            *) fail "this bootstrap-salt.sh has no program for $platform, only for: $packed" ;;
        esac
    }

    # Hardened hosts mount their temporary folders noexec, so each place is tried with a program.
    make_workdir() {
        scratch=${BS_TMP_DIR-} previous=
        for argument; do
            case $previous in -T | --tmp-dir) scratch=$argument ;; esac
            case $argument in -T?*) scratch=${argument#-T} ;; --tmp-dir=*) scratch=${argument#*=} ;; esac
            previous=$argument
        done
        for parent in "$scratch" "${TMPDIR-}" /var/lib /usr/local /tmp /var/tmp "${HOME-}" "$PWD"; do
            case $parent in '') continue ;; /*) ;; *) parent=$PWD/$parent ;; esac
            workdir=$(mktemp -d "$parent/minion-bootstrap.XXXXXX" 2>/dev/null) || continue
            program=$workdir/minion-bootstrap
            (echo '#!/bin/sh' >"$program" && chmod 700 "$program" && "$program") 2>/dev/null && return
            rm -rf "$workdir"
        done
        fail "found no folder to unpack into that is writable and not noexec; name one with -T"
    }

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

    unpack() {
        [ "$(tail -n 1 "$script")" = '@LAST_LINE@' ] ||
            fail "bootstrap-salt.sh is cut short, so nothing was installed; download it again"
        LC_ALL=C sed -e "1,/^# $platform\$/d" -e '/^#/,$d' "$script" | decode | gzip -dc >"$program" ||
            fail "could not unpack minion-bootstrap: that takes an undamaged download, base64, gzip and room in $parent"
    }

    workdir=
    trap '[ -z "$workdir" ] || rm -rf "$workdir"' EXIT
    trap 'fail "interrupted; nothing was installed"' HUP INT TERM
    choose_platform
    make_workdir "$@"
    find_script
    unpack

    # The program replaces this shell, so signals reach it, and not even a kill leaves a file behind.
    exec 9<"$program"
    if [ -e /proc/self/fd/9 ]; then
        rm -rf "$workdir"
        exec /proc/self/fd/9 "$@"
    fi
    trap : HUP INT TERM
    "$program" "$@" 9<&-
    exit
}
