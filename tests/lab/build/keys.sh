# shellcheck shell=bash
# The lab's signing keys (salt, debian, stranger) and two CAs: one that hosts trust and one that they do not.
# tools: gnupg openssl apt-utils
cd "$OUT" || exit

for key in salt debian stranger; do
  mkdir -m700 "$key"
  lab_gpg "$key" --passphrase '' --quick-gen-key "Lab $key <lab@example.com>" rsa3072 sign never
  lab_gpg "$key" --armor --export >"$key.asc"
done

for ca in ca untrusted-ca; do
  openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj "/CN=lab-$ca" -keyout "$ca.key" -out "$ca.crt"
done
