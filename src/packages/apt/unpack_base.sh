# shellcheck shell=sh
# Unpacks version $1 of salt-common from apt's cache. apt moves a package there only once it has verified it.
eval "$(apt-config shell archives Dir::Cache::Archives/d)"
exec dpkg --force-unsafe-io --unpack "${archives:?}salt-common_$1_$(dpkg --print-architecture).deb"
