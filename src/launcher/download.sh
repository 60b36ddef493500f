# shellcheck shell=sh disable=SC2154
has() {
    command -v "$1" >/dev/null
}

download() {
    if has curl; then
        curl -gfsSL --connect-timeout 20 --speed-time 60 -o "$program" "$url"
    elif has wget; then
        wget -q -T 60 -O "$program" "$url"
    elif has fetch; then
        fetch -q -T 60 -o "$program" "$url"
    else
        fail "downloading minion-bootstrap takes curl, wget or fetch; install one"
    fi </dev/null
}

checksum() {
    if has sha256sum; then sha256sum; elif has sha256; then sha256; else shasum -a 256; fi <"$program"
}

get_program() {
    case $platform in
        @DOWNLOADS@) ;;
    esac
    url=@BASE@/$file
    # At a first boot the network may not be up yet.
    for pause in 1 2 4 8 ''; do
        download && break
        [ -n "$pause" ] || fail "could not download $file, so nothing was installed"
        sleep "$pause"
    done
    found=$(checksum) || fail "checking the download takes sha256sum, sha256 or shasum"
    [ "${found%% *}" = "$sum" ] ||
        fail "the server's $file is not the one that this bootstrap-salt.sh was made for, so nothing was installed"
}
