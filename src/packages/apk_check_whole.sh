# shellcheck shell=sh
# Fails unless apk's database $1 has each NAME or NAME=VERSION after it, without the field that marks a broken package.
database=$1
shift
for wanted; do
    awk -v RS= -v name="${wanted%%=*}" -v wanted="$wanted" '
        index("\n" $0, "\nP:" name "\n") && !index($0, "\nf:") {
            found = wanted == name || index($0 "\n", "\nV:" substr(wanted, length(name) + 2) "\n")
        }
        END { exit !found }' "$database" || exit
done
