# shellcheck shell=bash
# mirror/pypi-sources: mirror/pypi as the public index has it, where Salt and timelib come as source and must be built.
# needs: python-index release
index=$OUT/www/pypi-sources
mkdir -p "$index"/{salt,timelib,cython}
for project in "$(built python-index)"/www/pypi/*; do
  [[ -e $index/${project##*/} ]] || ln -s "$project" "$index/"
done
ln -s "$(built release)/salt-$SALT.tar.gz" "$index/salt/"
download() { "$(built release)/python/bin/python3" -B -m pip download -q --no-deps "$@"; }
download --no-binary timelib timelib -d "$index/timelib"
download Cython -d "$index/cython"
