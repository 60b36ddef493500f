#!/bin/sh
trap 'echo "error: bootstrap-salt.sh is cut short, so nothing was installed; download it again" >&2; exit 1' EXIT

# bootstrap-salt.sh: runs minion-bootstrap @VERSION@, which it @METHOD@.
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

    @GET_PROGRAM@

    workdir=
    trap '[ -z "$workdir" ] || rm -rf "$workdir"' EXIT
    trap 'fail "interrupted; nothing was installed"' HUP INT TERM
    @SET_DEFAULTS@
    choose_platform
    make_workdir "$@"
    get_program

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
