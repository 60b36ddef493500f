# shellcheck shell=sh
# Runs an apt-get within $TMPDIR. Where its own user may not write there, apt would turn to /tmp without a word.
own=$(mktemp -d) && chmod 1777 "$own" || exit
trap 'rm -rf "$own"' EXIT
runuser -u _apt -- test -w "$own" 2>/dev/null || set -- "$@" -o APT::Sandbox::User=root
TMPDIR=$own "$@"
