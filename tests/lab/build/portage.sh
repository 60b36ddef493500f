# shellcheck shell=bash
# Debian 12 with Gentoo's Portage and a small tree of our own. Its newest release of Salt, 3008.3, is masked.
# needs: newcomer onedir release
copy_image newcomer portage
install_in_image portage bookworm bzip2 zstd
root=$OUT/images/portage
python=$(built release)/python/bin/python3
"$python" -B -m pip download -q --no-deps portage==3.0.83
"$python" -B -m zipfile --extract portage-*.whl wheel
cp -a wheel/{portage,_emerge} "$root/usr/lib/python3/dist-packages/"
cp -a wheel/*.data/data/{lib,share} "$root/usr/"
chmod -R +x "$root/usr/lib/portage/bin"
# From a wheel, Portage would manage Python's prefix and not the whole host.
sed -i 's|^    EPREFIX = .*sys.*|    EPREFIX = ""|; s|"/share/portage/config"|"/usr/share/portage/config"|' \
  "$root/usr/lib/python3/dist-packages/portage/const.py"
for program in emerge portageq; do ln -s "../lib/portage/bin/$program" "$root/usr/bin/"; done
ln -s python3 "$root/usr/bin/python"
in_image portage sh -ec 'useradd --system --user-group portage; python3 -m compileall -qq /usr/lib/python3/dist-packages'

tree=$root/var/db/repos/gentoo
mkdir -p "$tree"/{app-admin/salt,app-misc/hello,metadata,profiles/lab,slim} "$root"/etc/portage/package.{mask,accept_keywords}
cp -a "$(built onedir)/slim/salt" "$(built release)/source/pkg/common/salt-minion.service" "$tree/slim/"
for version in 3007.1 3008.1 3008.2 3008.3 3009.0_rc1 9999; do
  cp "$HERE/build/portage/salt.ebuild" "$tree/app-admin/salt/salt-$version.ebuild"
done
sed -i '/^KEYWORDS=/d' "$tree/app-admin/salt/salt-9999.ebuild"
sed -i '/^KEYWORDS=/s/amd64/~amd64/' "$tree/app-admin/salt/salt-3008.2.ebuild"
sed '/^src_install/,$d' "$HERE/build/portage/salt.ebuild" >"$tree/app-misc/hello/hello-1.ebuild"
echo '=app-admin/salt-3008.3' >"$tree/profiles/package.mask"
echo gentoo >"$tree/profiles/repo_name"
echo amd64 >"$tree/profiles/arch.list"
printf '%s\n' app-admin app-misc >"$tree/profiles/categories"
printf '%s\n' masters= thin-manifests=true >"$tree/metadata/layout.conf"
printf '%s\n' ARCH=amd64 ACCEPT_KEYWORDS=amd64 CHOST=x86_64-pc-linux-gnu >"$tree/profiles/lab/make.defaults"

cd "$root/etc/portage" || exit
ln -s /var/db/repos/gentoo/profiles/lab make.profile
printf '%s\n' '[gentoo]' location=/var/db/repos/gentoo auto-sync=no >repos.conf
echo 'FEATURES="-sandbox -usersandbox -ipc-sandbox -network-sandbox -pid-sandbox -news -merge-sync -preserve-libs"' >make.conf
mkdir -p "$root/var/db/pkg"
printf '%s\n' NAME=Gentoo ID=gentoo >"$root/etc/os-release"
