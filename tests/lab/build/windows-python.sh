# shellcheck shell=bash
# The Salt that slim packages for Windows run: the lab's release, on a Windows build of its Python and libraries.
# needs: release
release=$(built release)
python=("$release/python/bin/python3" -B)
runtime=$OUT/runtime
site=$runtime/Lib/site-packages

CONDA_OVERRIDE_WIN=10 micromamba create -q -y --always-copy --no-pyc -p "$PWD/conda" \
  --platform win-64 -c conda-forge python=3.11
mkdir -p "$site"
cp -a conda/{DLLs,Lib,python.exe,python3*.dll,vcruntime*.dll,zlib.dll} "$runtime/"
# Python looks for an extension's libraries beside it, and Salt for libcrypto on the import path.
cp conda/Library/bin/{ffi*,libbz2,libcrypto*,libexpat,liblzma,libssl*,sqlite3}.dll "$runtime/DLLs/"
rm -r "$runtime"/Lib/{test,lib2to3,idlelib,tkinter,turtledemo,ensurepip}

# The versions that the Linux runtime has. timelib has no wheel for Windows, and a minion does without it.
"${python[@]}" -m pip list --format freeze --exclude salt --exclude timelib >requirements.txt
"${python[@]}" -m pip install -q --no-deps --no-compile --platform win_amd64 --only-binary :all: --target "$site" \
  -r requirements.txt pywin32 xmltodict
cp -a "$release/python/lib/python3.11/site-packages/salt" "$release/source/pkg/common/onedir/_salt_onedir_extras.py" \
  "$HERE"/build/windows-python/*.py "$site/"

# A minion tries every module as it starts, which is slow under Wine. These are for other systems and products.
(cd "$site/salt/modules" && rm {aix,apt,deb,dpkg,kernelpkg,linux_,mac,napalm,nxos,pw_,rh_,rpm,solaris,zone}* \
  {apache,apf,bcache,celery,chef,chroot,cloud,etcd_mod,ethtool,firewalld,idem,ipset,iptables,iwtools,junos,mysql}.py \
  {nfs3,nftables,npm,osquery,postgres,puppet,selinux,snapper,udev,vagrant,vsphere,webutil,yumpkg,zypperpkg}.py)
# These need PowerShell or Windows Update, and would fill the minion's log with errors.
rm "$site"/salt/grains/{disks,pending_reboot}.py \
  "$site"/salt/modules/win_{appx,dsc*,iis,pki,psget,servermanager,wua,wusa}.py

# It reports the version of the slim package that calls it.
sed -i 's|os.path.dirname(os.path.abspath(__file__)), "_version|sys.prefix, "Lib/site-packages/salt/_version|' \
  "$site/salt/version.py"
"${python[@]}" -m compileall -qq -j0 -x '/tests?/' --invalidation-mode unchecked-hash "$runtime/Lib" || true
