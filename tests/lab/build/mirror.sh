# shellcheck shell=bash
# The host that runs mirror/server.py, with a certificate from a CA that hosts trust and one from a CA that they do not.
# needs: debian-12 keys
# tools: openssl
copy_image debian-12 mirror
install_in_image mirror bookworm git
server=$OUT/images/mirror/srv/mirror
mkdir "$server" "$OUT/www"
cp "$HERE"/build/mirror/*.py "$server/"

certify() { # CA SERVER
  local ca
  ca=$(built keys)/$1
  openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=mirror -CA "$ca.crt" -CAkey "$ca.key" \
    -addext basicConstraints=CA:FALSE -keyout "$server/$2.key" -out "$server/$2.crt" \
    -addext subjectAltName=DNS:mirror,DNS:downloads.mirror,DNS:untrusted-mirror,DNS:github.com,DNS:packages.broadcom.com \
    -addext "crlDistributionPoints=URI:http://mirror/$1.crl"
  # Unlike Windows, Wine refuses a certificate whose revocation it cannot look up, whatever the program asks for.
  openssl ca -gencrl -crldays 3650 -md sha256 -cert "$ca.crt" -keyfile "$ca.key" -name lab \
    -config <(printf '[lab]\ndatabase=/dev/null\n') | openssl crl -outform DER -out "$OUT/www/$1.crl"
}
certify ca mirror
certify untrusted-ca untrusted-mirror
