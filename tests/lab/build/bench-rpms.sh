# shellcheck shell=bash
# What only the benchmark needs: the whole of Salt as RPMs, at mirror/artifactory.
# on demand
# needs: keys onedir release
# tools: rpm createrepo-c
source=$(built release)/source folder=$OUT/www/artifactory/saltproject-rpm
tar -cf real.tar -C "$(built onedir)/real" salt
sed "s/^Version: .*/Version: $SALT/; /^%debug_package/d; /^%_no_recompute/d; /^%changelog/,\$d" "$source/pkg/rpm/salt.spec" >salt.spec
SALT_ONEDIR_ARCHIVE=$PWD/real.tar rpmbuild --quiet -bb --nodeps --define "_topdir $PWD/top" --define "_rpmdir $folder" \
  --define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' --define "_salt_src $source" \
  --define '_unitdir /usr/lib/systemd/system' --define '__os_install_post %{nil}' salt.spec
rpmsign --addsign --define '__gpg /usr/bin/gpg' --define "_gpg_path $(built keys)/salt" --define '_gpg_name Lab salt' "$folder"/*.rpm
createrepo_c --quiet "$folder"
