# shellcheck shell=bash
# Salt's release from the Python package index: installed on a relocatable Python (python/), as source (source/), and as a wheel.
# tools: binutils
command -v micromamba >/dev/null || { echo 'the lab needs micromamba, for a relocatable Python' && exit 1; }

micromamba create -q -y --always-copy --no-pyc -p "$OUT/python" -c conda-forge python=3.11 pip
pip=("$OUT/python/bin/python3" -m pip)
"${pip[@]}" download -q --no-deps --no-binary salt "salt==$SALT"
tar -xzf "salt-$SALT.tar.gz"
# Salt asks for the newest list of CAs, which an index that lags may not have. The lab has a CA of its own.
sed -i 's/^certifi>=.*/certifi/' "salt-$SALT/requirements/base.txt"
tar -cf - "salt-$SALT" | gzip -1 >"$OUT/salt-$SALT.tar.gz"
mv "salt-$SALT" "$OUT/source"
"${pip[@]}" wheel -q --no-deps -w "$OUT" "$OUT/salt-$SALT.tar.gz"
"${pip[@]}" install -q --no-compile "$OUT"/salt-*.whl

# Leave out what the vendor's runtime lacks too.
cd "$OUT/python" || exit
find . -name __pycache__ -prune -exec rm -rf {} +
rm -rf include share man conda-meta lib/{*.a,libicu*,tcl*,tk*,libt[ck]*,python3.1,libpython*} \
  lib/python3.11/{test,lib2to3,idlelib,tkinter,turtledemo}
strip bin/python3.11
