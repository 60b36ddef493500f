# shellcheck shell=sh
# apt.sh MARK ARGUMENTS...: apt-get, as an administrator runs it. They add Salt's repository if the host lacks it.
mark=$1
shift
export DEBIAN_FRONTEND=noninteractive
dpkg --force-confold --configure -a
case $* in install*salt*)
  if ! grep -rqs '^[^#]*saltproject-deb' /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; then
    key=/etc/apt/keyrings/theirs.asc
    curl -fsS -o $key https://mirror/slim/api/security/keypair/SaltProjectKey/public
    printf '# %s\ndeb [signed-by=%s] https://mirror/slim/saltproject-deb stable main\n' "$mark" $key \
      >"/etc/apt/sources.list.d/vendor-${mark%-mark}.list"
  fi
  ;;
esac
case $1 in install) apt-get update -qq ;; esac
apt-get -qq --no-install-recommends --allow-downgrades -o Dpkg::Options::=--force-confold "$@"
