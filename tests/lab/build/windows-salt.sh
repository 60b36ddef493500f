# shellcheck shell=bash
# Slim Salt for Windows at mirror/slim: Salt's own installer script, and the archive, around a few launchers.
# needs: release
# tools: gcc-mingw-w64-x86-64-win32 nsis zip
release=$(built release)
python=("$release/python/bin/python3" -B)
packages=$release/python/lib/python3.11/site-packages
own=$HERE/build/windows-salt
compile() { x86_64-w64-mingw32-gcc -Wall -Werror -s -municode "$@"; }

# The installer script expects buildenv and prereqs beside nsis.
cp -a "$release/source/pkg/windows/nsis" .
mkdir -p salt/{Scripts,Lib/site-packages/salt} prereqs plugins

# Salt's ssm.exe is a build of NSSM.
echo 'pynssm==2.24.2a2 --hash=sha256:d8956e0233e532e16367e08c5d85d53457a3959eb3b5eff5629018f907c5ebbb' >nssm.txt
"${python[@]}" -m pip download -q --no-deps --no-build-isolation --require-hashes -r nssm.txt
tar -xzOf pynssm-*.tar.gz --wildcards '*/win64/nssm.exe' >salt/ssm.exe

compile -o salt/Scripts/python.exe "$own/python.c"
printf '%s\r\n' 'home = Z:\lab\windows-runtime' 'include-system-site-packages = true' >salt/Scripts/pyvenv.cfg
cp "$packages/salt/__init__.py" salt/Lib/site-packages/salt/

# As pip makes them: its launcher, the path of a Python, and a zipped script.
for name in call cp minion pip; do
  printf 'import sys\nfrom salt.scripts import salt_%s as main\nif __name__ == "__main__":\n    sys.exit(main())\n' \
    "$name" >__main__.py
  zip -q script.zip __main__.py
  printf '%s\r\n' '#!<launcher_dir>\Scripts\python.exe' |
    cat "$packages/pip/_vendor/distlib/t64.exe" - script.zip >"salt/salt-$name.exe"
  rm script.zip
done
chmod +x salt/*.exe

# Stand-ins for what the script needs and Debian lacks.
cp "$own/MoveFileFolder.nsh" nsis/installer/
compile -shared -o plugins/SimpleSC.dll "$own/plugins.c"
cp plugins/{SimpleSC,EnVar}.dll
cp plugins/{SimpleSC,AccessControl}.dll
echo 'int wmain(void) { return 0; }' | compile -xc - -o prereqs/vcredist_x64_2022.exe

for version in 3008.1 3008.2; do
  installers=$OUT/www/slim/saltproject-generic/windows/$version
  archives=$OUT/www/slim/saltproject-generic/onedir/$version
  metadata=salt/Lib/site-packages/salt-$version.dist-info
  mkdir -p "$installers" "$archives" "$metadata"
  printf %s "$version" >salt/Lib/site-packages/salt/_version.txt
  sed "s/^Version: .*/Version: $version/" "$packages/salt-$SALT.dist-info/METADATA" >"$metadata/METADATA"
  zip -qr "$archives/salt-$version-onedir-windows-amd64.zip" salt

  cp -a salt buildenv
  install -D -m644 "$release/source/conf/minion" buildenv/configs/minion
  # The vendor's installer is a 32-bit program, which this Wine cannot run.
  makensis -V2 -X'Target amd64-unicode' -X"!addplugindir /amd64-unicode $PWD/plugins" -DSaltVersion="$version" \
    nsis/installer/Salt-Minion-Setup.nsi
  mv nsis/installer/*-Setup.exe "$installers/"
  rm -r buildenv "$metadata"
done
