# A tag such as v1.2.3 drafts a release. Started by hand, this only builds and checks the files.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

# The `rust-version` of Cargo.toml. A newer Rust brings new warnings, and those are errors here.
env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  freebsd:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: vmactions/freebsd-vm@v1
        with:
          # A program that is built on a later release does not start on an earlier one.
          release: "14.3"
          envs: RUSTUP_TOOLCHAIN
          usesh: true
          prepare: |
            pkg install -y curl
            curl -fsSL https://sh.rustup.rs | sh -s -- -y --profile minimal --default-toolchain none
          run: |
            set -e
            "$HOME/.cargo/bin/rustup" toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
            "$HOME/.cargo/bin/cargo" build --locked --release --target-dir /tmp/target
            cp /tmp/target/x86_64-unknown-freebsd/release/minion-bootstrap minion-bootstrap-x86_64-freebsd
            ./minion-bootstrap-x86_64-freebsd launcher | sh -s -- --dry-run
      - uses: actions/upload-artifact@v7
        with:
          name: binary-freebsd
          path: minion-bootstrap-x86_64-freebsd

  macos:
    strategy:
      matrix:
        include:
          - { runner: macos-15, machine: aarch64 }
          - { runner: macos-15-intel, machine: x86_64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      BINARY: minion-bootstrap-${{ matrix.machine }}-macos
      MACHINE: ${{ matrix.machine }}
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release && cp "target/$MACHINE-apple-darwin/release/minion-bootstrap" "$BINARY"
      - run: '"./$BINARY" launcher >bootstrap-salt.sh && sh bootstrap-salt.sh --dry-run'
      - uses: actions/upload-artifact@v7
        with:
          name: binary-macos-${{ matrix.machine }}
          path: ${{ env.BINARY }}

  build:
    needs: [freebsd, macos]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: The tag names the crate's version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/download-artifact@v8
        with:
          pattern: binary-*
          merge-multiple: true
          path: ${{ runner.temp }}/binaries
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal && rustup target add aarch64-unknown-linux-gnu x86_64-pc-windows-gnu
      - run: .ci/release "$RUNNER_TEMP"/binaries/*
      - run: sudo env "HOME=$HOME" "PATH=$PATH" "RUSTUP_TOOLCHAIN=$RUSTUP_TOOLCHAIN" .ci/release-check
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist

  # The only job that may write, and it runs none of the crates' code.
  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - uses: actions/attest-build-provenance@v4
        with:
          subject-path: dist/*
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes --verify-tag
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
