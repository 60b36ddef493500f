# shellcheck shell=sh
# Leaves the package $2 at the version $3 in the folder $1: from apt's cache, or else through the apt-get after them.
set -e
cd "$1"
name=$2 version=$3
shift 3
archives=
eval "$(apt-config shell archives Dir::Cache::Archives/d)"
stem=${name}_$(echo "$version" | sed 's/:/%3a/')
for cached in "$archives$stem"_*.deb; do
    [ ! -f "$cached" ] || { ln -f "$cached" . 2>/dev/null || cp "$cached" .; exit; }
done
exec "$@" -o APT::Sandbox::User=root download "$name=$version"
