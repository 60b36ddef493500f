# shellcheck shell=sh
# Makes the folder $1 of .deb files a repository. apt would misread the %3a that stands for an epoch's colon in a name.
set -e
cd "$1"
rm -rf partial lock
for old in *.deb; do
    new=$(printf %s "$old" | tr % _)
    [ "$old" = "$new" ] || mv "$old" "$new"
    dpkg-deb --field "$new"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$new" "$(wc -c <"$new")" "$(sha256sum "$new" | cut -c1-64)"
done >Packages
