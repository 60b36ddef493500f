name: Gentoo
family: gentoo
ids: [gentoo]
package_managers: [emerge]
fallback: true
init: openrc
stable: distro
distro_packages:
  base: app-admin/salt
  parts: {}
# Portage itself needs Python and a compiler, so `python` has nothing to add.
git: [dev-vcs/git]
tested: real Portage with a stand-in tree, and real OpenRC, on Debian
