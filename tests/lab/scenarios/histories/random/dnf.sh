# shellcheck shell=sh
# dnf.sh MARK ARGUMENTS...: dnf, as an administrator runs it. They add Salt's repository if the host lacks it.
mark=$1
shift
case $* in install*salt*)
  if ! grep -qs '^[^#]*saltproject-rpm' /etc/yum.repos.d/*.repo; then
    printf '%s\n' "# $mark" "[vendor-${mark%-mark}]" name=Salt baseurl=https://mirror/slim/saltproject-rpm 'exclude=*3009*' \
      gpgkey=https://mirror/slim/api/security/keypair/SaltProjectKey/public >"/etc/yum.repos.d/vendor-${mark%-mark}.repo"
  fi
  ;;
esac
dnf -qy "$@"
