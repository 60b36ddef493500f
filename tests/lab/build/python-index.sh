# shellcheck shell=bash
# mirror/pypi, a Python package index: wheels of Salt, of all that it needs to build and run, and two versions of six.
# needs: release
wheel() { "$(built release)/python/bin/python3" -B -m pip wheel -q -w wheels "$@"; }
wheel "$(built release)"/salt-*.whl setuptools wheel six==1.17.0
wheel six==1.16.0

for file in wheels/*.whl; do
  name=${file#wheels/}
  project=$OUT/www/pypi/$(tr 'A-Z_.' 'a-z--' <<<"${name%%-*}")
  mkdir -p "$project"
  mv "$file" "$project"
done
