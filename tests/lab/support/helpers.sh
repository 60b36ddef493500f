# shellcheck shell=bash
# What build steps may call. docs/dev/lab.md describes each.

# built STEP: the folder of a step that this one needs.
built() { readlink -e "$BUILT/$1"; }

# image NAME: the root folder of a host image.
image() { readlink -e "$BUILT"/*/images/"$1"; }

# copy_image FROM NAME
copy_image() {
  mkdir -p "$OUT/images"
  cp -a "$(image "$1")" "$OUT/images/$2"
}

# The Debian mirror that this machine already uses.
# shellcheck disable=SC2016
debian_upstream() { apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n '1s,/$,,p'; }

# debian_apt SUITE ARGS...: apt-get, on Debian's full index and as if nothing were installed.
debian_apt() {
  local state=$LAB/debian/apt/$1
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Dir::Cache::pkgcache=pkgcache.bin
    -o Dir::State::status=/dev/null -o APT::Install-Recommends=false
    -o Acquire::Languages=none -o Acquire::GzipIndexes=false -o APT::Sandbox::User=root -o Debug::NoLocking=true)
  mkdir -p "$state"/{lists,archives}/partial
  (
    flock 9
    if [[ ! -e $state/fetched ]]; then
      echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_upstream) $1 main" >"$state/sources.list"
      "${apt[@]}" update --error-on=any
      touch "$state/fetched"
    fi
    "${apt[@]}" "${@:2}"
  ) 9>"$state/lock"
}

# fetch_debian SUITE APT_ARGS...: puts packages and all that they depend on into the shared pool, and prints their paths.
fetch_debian() {
  local pool=$LAB/debian/www/debian url path fetches=() paths=()
  local uris
  uris=$(debian_apt "$1" install --print-uris "${@:2}")
  while IFS=\' read -r _ url _; do
    [[ -n $url ]] || continue
    if [[ $url == file:* ]]; then path=${url#file:}; else path=$pool/pool/${url#*/pool/}; fi
    path=$(printf %b "${path//%/\\x}")
    paths+=("$path")
    [[ -e $path ]] || fetches+=(-o "$OUT.work/fetched/${path#"$pool"/}" "$url")
  done <<<"$uris"
  if ((${#fetches[@]})); then
    curl -fsS --no-progress-meter --fail-early --retry 3 --parallel --parallel-max 8 --create-dirs "${fetches[@]}"
    mkdir -p "$pool"
    flock "$LAB/debian/pool.lock" cp -rln "$OUT.work/fetched/pool" "$pool"
    rm -r "$OUT.work/fetched"
  fi
  printf '%s\n' "${paths[@]}"
}

# mirror_debian SUITE PACKAGE...: lets hosts install these from the small index at mirror/debian.
mirror_debian() (
  local dist=$LAB/debian/www/debian/dists/$1 state=$LAB/debian/apt/$1 paths
  paths=$(fetch_debian "$@")
  exec 9>"$state/index.lock"
  flock 9
  echo "${paths//"$LAB/debian/www/debian/"/}" >>"$state/offered"
  mkdir -p "$dist/main/binary-amd64"
  /usr/lib/apt/apt-helper cat-file "$state"/lists/*_Packages* |
    perl -e 'open my $list, "<", shift; my %offered = map { $_ => 1 } <$list>; $/ = "";
      while (<STDIN>) { print if /^Filename: (.*\n)/m && $offered{$1} }' "$state/offered" >"$dist/main/binary-amd64/Packages"
  sign_release "$dist" debian -oAPT::FTPArchive::Release::{Origin,Label}=Debian \
    -o APT::FTPArchive::DoByHash=true -o APT::FTPArchive::By-Hash-Keep=100
)

# lab_gpg KEY ARGS...: gpg with one of the lab's keys alone: salt, debian or stranger.
lab_gpg() { gpg --quiet --batch --homedir "$(built keys)/$1" "${@:2}"; }

# sign_release DIST_FOLDER KEY [apt-ftparchive options]
sign_release() {
  apt-ftparchive -oAPT::FTPArchive::Release::{Suite,Codename}="${1##*/}" -o APT::FTPArchive::Release::Components=main \
    -o APT::FTPArchive::Release::Architectures=amd64 "${@:3}" release "$1" | lab_gpg "$2" --clearsign >"$1/InRelease.new"
  mv "$1/InRelease.new" "$1/InRelease"
}

# salt_debs VERSION FOLDER: Salt's packages around FOLDER/salt, written to the current folder.
salt_debs() {
  local package name
  for package in "$(built packaging)"/salt-*; do
    name=${package##*/}
    cp -a "$package" "$name"
    sed -i "s/${SALT//./\\.}/$1/g" "$name/DEBIAN/control"
    # Later packaging breaks these releases, so with that line they would break themselves.
    if dpkg --compare-versions "$1" le 3006.4; then sed -i '/^Breaks:/d' "$name/DEBIAN/control"; fi
    if [[ $name == salt-common ]]; then
      rm -r "$name/opt/saltstack/salt"
      cp -a "$2/salt" "$name/opt/saltstack/"
      (cd "$name" && find opt usr -type f -print0 | xargs -0 md5sum >DEBIAN/md5sums)
      sed -i "/^Installed-Size:/cInstalled-Size: $(du -sk "$name" | cut -f1)" "$name/DEBIAN/control"
    fi
    dpkg-deb -Zxz -z3 --build "$name" .
    rm -r "$name"
  done
}

# salt_tarball PREFIX VERSION FOLDER: FOLDER/salt as the vendor's archive, in one xz block.
salt_tarball() {
  local folder=$OUT/www/$1/saltproject-generic/onedir/$2
  mkdir -p "$folder"
  XZ_OPT='-T1 -3' tar -cJf "$folder/salt-$2-onedir-linux-x86_64.tar.xz" -C "$3" salt
}

# salt_repository PREFIX KEY DEB...: the vendor's layout at mirror/PREFIX, signed by KEY. It serves the salt key.
salt_repository() (
  local top=$OUT/www/$1
  mkdir -p "$top"/{saltproject-deb/{pool,dists/stable/main/binary-amd64},api/security/keypair/SaltProjectKey}
  cp "$(built keys)/salt.asc" "$top/api/security/keypair/SaltProjectKey/public"
  ln "${@:3}" "$top/saltproject-deb/pool/"
  cd "$top/saltproject-deb" || exit
  apt-ftparchive packages pool >dists/stable/main/binary-amd64/Packages
  sign_release dists/stable "$2"
)

# debian_image SUITE NAME PACKAGE...: a minimal Debian that trusts the lab and installs from its mirror.
debian_image() {
  local root=$OUT/images/$2 unit
  mkdir -p "$OUT/images"
  mmdebstrap --quiet --variant=minbase --include="ca-certificates ${*:3}" --aptopt='Acquire::Retries "3"' \
    --setup-hook="mkdir -p \"\$1/usr/local/share/ca-certificates\"" \
    --setup-hook="upload $(built keys)/ca.crt /usr/local/share/ca-certificates/lab.crt" \
    --dpkgopt=force-unsafe-io "$1" "$root" "deb $(debian_upstream) $1 main"
  rm -rf "$root"/etc/{apt/apt.conf.d,dpkg/dpkg.cfg.d}/99mmdebstrap "$root/var/log/journal"
  cp "$(built keys)/debian.asc" "$root/etc/apt/trusted.gpg.d/lab-debian.asc"
  echo "deb http://mirror/debian $1 main" >"$root/etc/apt/sources.list"
  # These would reach for the machine's kernel or console, or wake up in the middle of a test.
  mkdir -p "$root/etc/systemd/system"
  for unit in apt-daily{,-upgrade}.timer systemd-{sysctl,binfmt,modules-load}.service getty.target; do
    ln -sf /dev/null "$root/etc/systemd/system/$unit"
  done
}

# in_image NAME COMMAND...: runs a command in one of this step's images, where no service may start.
in_image() {
  local root=$OUT/images/$1
  mkdir -p "$root/lab"/{runtime,cache}
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
  # shellcheck disable=SC2016
  unshare --mount --net --pid --fork sh -ec '
    mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; mount -o bind,ro "$1" "$0/lab/cache"
    [ ! -d "$2" ] || mount -o bind,ro "$2" "$0/lab/runtime"
    shift 2; exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive "$@"' \
    "$root" "$LAB" "$BUILT/runtime/salt" "${@:2}"
  rm "$root/usr/sbin/policy-rc.d"
}

# install_in_image NAME SUITE PACKAGE...: Debian's packages, or .deb files in the lab's cache, into one of this step's images.
install_in_image() {
  local root=$OUT/images/$1
  fetch_debian "$2" -o "Dir::State::status=$root/var/lib/dpkg/status" "${@:3}" >"$OUT.work/wanted"
  mkdir -p "$root/tmp/debs"
  xargs cp -t "$root/tmp/debs" <"$OUT.work/wanted"
  in_image "$1" sh -c 'apt-get install -qq -o Dpkg::Options::=--force-unsafe-io --no-install-recommends /tmp/debs/*.deb'
  rm -r "$root/tmp/debs"
}
