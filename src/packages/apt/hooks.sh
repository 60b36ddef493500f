# shellcheck shell=sh
# Runs the commands that apt runs before dpkg ($1 is Pre) or after it (Post), or both around the command after $1.
invoke() {
    apt-config dump --no-empty --format '%v%n' "DPkg::$1-Invoke" | while IFS= read -r hook; do
        sh -c "$hook" </dev/null || exit
    done
}
if [ "$1" != around ]; then
    invoke "$1"
    exit
fi
shift
invoke Pre && "$@"
status=$?
invoke Post
exit $status
