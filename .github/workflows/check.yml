# What .ci/run checks, less the lab, which needs a Debian machine.
name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# The `rust-version` of Cargo.toml. A newer Rust brings new warnings, and those are errors here.
env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default && rustup target add x86_64-unknown-freebsd x86_64-pc-windows-gnu x86_64-apple-darwin aarch64-apple-darwin
      - run: sudo apt-get update && sudo apt-get install -y busybox
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo clippy --locked --test lab --test powershell -- -D warnings
      - run: cargo test --locked
      - run: cargo test --locked --test powershell
      - run: .ci/cross-check
      - run: .ci/build-windows
      - run: sudo env "HOME=$HOME" "PATH=$PATH" "RUSTUP_TOOLCHAIN=$RUSTUP_TOOLCHAIN" .ci/first-run
