# Installs the lab's slim Salt, which reports this ebuild's version.
EAPI=8
DESCRIPTION="The lab's slim Salt"
SLOT=0
KEYWORDS="amd64"
S=${WORKDIR}
RESTRICT="strip binchecks"

src_install() {
	dodir /opt/saltstack /usr/lib/systemd/system
	cp -a /var/db/repos/gentoo/slim/salt "${D}/opt/saltstack/" || die
	cp /var/db/repos/gentoo/slim/*.service "${D}/usr/lib/systemd/system/" || die
	echo "${PV/_/}" >"${D}/opt/saltstack/salt/_version.txt"
	for name in salt-call salt-minion; do dosym "../../opt/saltstack/salt/${name}" "/usr/bin/${name}"; done
}
