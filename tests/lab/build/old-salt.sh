# shellcheck shell=bash
# mirror/old: real releases of 3006 and 3007, beside the slim 3008.2. Each has its own code and its own Debian packaging.
# Python and the libraries under it are those of /lab/runtime.
# needs: keys onedir release slim
# tools: debhelper dh-exec bash-completion
python=$(built release)/python/bin/python3

# package VERSION: leaves that release's salt-common, salt-minion and salt-master in the current folder.
package() (
  version=$1 top=$PWD
  "$python" -B -m pip download -q --no-deps --no-binary salt "salt==$version"
  tar -xzf "salt-$version.tar.gz" --exclude "salt-$version/tests"
  cd "salt-$version" || exit

  # debhelper runs around the launchers alone, which is quick. The code joins them afterwards.
  cp -r pkg/debian .
  chmod +x debian/rules
  ! grep -q dh-exec debian/salt-common.install || chmod +x debian/salt-common.install
  tar -cf slim.tar -C "$(built onedir)/slim" salt
  sed -i '/^override_dh_strip:/,$d; /find build\/onedir/d' debian/rules
  printf 'override_dh_%s:\n' strip strip_nondeterminism dwz shlibdeps makeshlibs auto_{configure,test} builddeb \
    installman md5sums >>debian/rules
  printf 'salt (%s) stable; urgency=medium\n\n  * Lab build.\n\n -- Lab <lab@example.com>  %s\n' "$version" "$(date -R)" >debian/changelog
  SALT_ONEDIR_ARCHIVE=$PWD/slim.tar debian/rules binary

  tree=debian/salt-common/opt/saltstack/salt
  cp -a salt "$tree/lib/python3.11/site-packages/"
  echo "$version" >"$tree/_version.txt"
  # Compiled once here, and not by every install.
  "$python" -B -m compileall -qq -s debian/salt-common -p / "$tree/lib" || true
  for name in common minion master; do dpkg-deb -Zgzip -z1 --build "debian/salt-$name" "$top"; done
)

builds=()
for version in 3006.9 3006.30 3007.17; do
  package "$version" &
  builds+=($!)
done
for build in "${builds[@]}"; do wait "$build"; done
salt_repository old salt ./*.deb "$(built slim)"/www/slim/saltproject-deb/pool/*_3008.2_*.deb
mirror_debian bookworm bsdmainutils
