# shellcheck shell=sh
# dnf installs every file that it is given, and indexes no folder. So this lists, in the file $2, the files in the
# folder $1 that hold the packages named after them, and then those with whatever the host lacks for them.
set -e
cd "$1"
list=$2
shift 2
needs=$* chosen=''
for file in *.rpm; do
    rpm -qp --nosignature --queryformat "[%{PROVIDENAME} $file\n][%{FILENAMES} $file\n]" "$file"
done >"$list.index"
set -f
while [ -n "$needs" ]; do
    for need in $needs; do
        awk -v need="$need" '$1 == need { print $2; found = 1; exit } END { exit !found }' "$list.index" ||
            { echo "the bundle has no $need" >&2 && exit 1; }
    done >>"$list.found"
    [ "$chosen" != "$(sort -u "$list.found")" ] || break
    chosen=$(sort -u "$list.found")
    # shellcheck disable=SC2086
    needs=$(rpm -U --test --force --nosignature $chosen 2>&1 | awk '/is needed by/ && $1 !~ /^\(/ { print $1 }')
done
rm "$list.found"
echo "$chosen" >"$list"
