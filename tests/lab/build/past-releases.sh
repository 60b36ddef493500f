# shellcheck shell=bash
# The program as it was released, built from this repository's history. Its hosts and bundles must keep working.
# tools: git
repository=$HERE/../..
for release in first:7b84ea1a546cc54484ef70141d5a34c5d334f85d second:229ca5c34135ed9291e2493e679af9deccfa89b9; do
  name=${release%:*} commit=${release#*:}
  if ! git -C "$repository" cat-file -e "$commit"; then
    echo "this checkout lacks the commit $commit: get the whole history with 'git fetch --unshallow'"
    exit 1
  fi
  mkdir "$name"
  git -C "$repository" archive "$commit" | tar -x -C "$name"

  # A target folder of their own, so that they neither wait for the checkout's build nor replace the program under test.
  # They only ever unpack slim archives, so nothing needs optimising.
  (cd "$name" && CARGO_INCREMENTAL=0 cargo build --quiet --locked --target-dir ../target \
    --config=profile.dev.package.{ring,liblzma-sys}.opt-level=0)
  cp target/*/debug/minion-bootstrap "$OUT/$name"
done
