# shellcheck shell=bash
# What only the benchmark needs: mirror/two, which has the whole of Salt once more under the version 3008.0.
# on demand
# needs: keys onedir packaging real
cp -a "$(built onedir)/real" tree
echo 3008.0 | tee tree/salt/lib/*/site-packages/salt/_version.txt
salt_debs 3008.0 tree
salt_repository two salt ./*.deb "$(built real)"/www/artifactory/saltproject-deb/pool/*.deb
