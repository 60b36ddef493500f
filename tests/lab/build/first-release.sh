# shellcheck shell=bash
# The program as it was first released, built from this repository's history. Its hosts and bundles must keep working.
# tools: git
commit=7b84ea1a546cc54484ef70141d5a34c5d334f85d
repository=$HERE/../..
if ! git -C "$repository" cat-file -e "$commit"; then
  echo "this checkout lacks the commit $commit: get the whole history with 'git fetch --unshallow'"
  exit 1
fi
git -C "$repository" archive "$commit" | tar -x

# A target folder of its own, so that it neither waits for the checkout's build nor replaces the program under test.
# It only ever unpacks slim archives, so nothing needs optimising.
CARGO_INCREMENTAL=0 cargo build --quiet --locked --target-dir target \
  --config=profile.dev.package.{ring,liblzma-sys}.opt-level=0
cp target/*/debug/minion-bootstrap "$OUT/"
