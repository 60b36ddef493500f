# shellcheck shell=bash
# mirror/later: what the repository might hold some months after mirror/slim, as empty packages for x86_64 and aarch64.
# Pins are tested against it. mirror/suse-rpm has empty packages in the shape of SUSE's own Salt.
# needs: keys
# tools: rpm createrepo-c
versions=(3008.2 3008.2+205.g46fc3b1fb4 3008.3 3008.3+7.g0a1b2c3d4e 3008.4~rc1 3009.0 3009.0+12.g5f6e7d8c9b 3009.1~rc1)
top=$OUT/www/later

# empty_deb NAME VERSION ARCHITECTURE [CONTROL_LINE...]
empty_deb() {
  mkdir -p deb/DEBIAN
  printf '%s\n' "Package: $1" "Version: $2" "Architecture: $3" 'Maintainer: Lab <lab@example.com>' \
    'Description: holds no file' "${@:4}" >deb/DEBIAN/control
  dpkg-deb --build deb "$top/saltproject-deb/pool"
}

# empty_rpms SPEC FOLDER [OPTION...]
empty_rpms() {
  rpmbuild --quiet -bb --define "_topdir $PWD/top" --define "_rpmdir $2" \
    --define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' "${@:3}" "$HERE/build/later/$1"
}

# sign_and_index FOLDER KEY
sign_and_index() {
  rpmsign --addsign --define '__gpg /usr/bin/gpg' --define "_gpg_path $(built keys)/$2" --define "_gpg_name Lab $2" "$1"/*.rpm
  createrepo_c --quiet "$1"
}

mkdir -p "$top/saltproject-deb/pool"
for version in "${versions[@]}"; do
  for architecture in amd64 arm64; do
    empty_deb salt-common "$version" "$architecture"
    empty_deb salt-minion "$version" "$architecture" "Depends: salt-common (= $version)"
  done
  for architecture in x86_64 aarch64; do
    empty_rpms empty.spec "$top/saltproject-rpm" --target "$architecture" --define "salt_version $version"
  done
done
sign_and_index "$top/saltproject-rpm" salt
empty_rpms suse.spec "$OUT/www/suse-rpm"
sign_and_index "$OUT/www/suse-rpm" debian

cd "$top/saltproject-deb" || exit
for architecture in amd64 arm64; do
  mkdir -p "dists/stable/main/binary-$architecture"
  apt-ftparchive --arch "$architecture" packages pool >"dists/stable/main/binary-$architecture/Packages"
done
sign_release dists/stable salt -o 'APT::FTPArchive::Release::Architectures=amd64 arm64'
