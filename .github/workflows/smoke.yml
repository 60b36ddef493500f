# Installs from the vendor's real repository on each distribution's own image, and on Windows and macOS.
# See docs/dev/releases.md.
name: smoke

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

# The `rust-version` of Cargo.toml. A newer Rust brings new warnings, and those are errors here.
env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release && cp target/*/release/minion-bootstrap .
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: minion-bootstrap

  smoke:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        image:
          - ubuntu:22.04
          - ubuntu:24.04
          - ubuntu:26.04
          - debian:12
          - debian:13
          - rockylinux/rockylinux:9
          - almalinux:8
          - almalinux:10
          - fedora:latest
          - amazonlinux:2023
          - opensuse/leap:latest
          - photon:5.0
          - archlinux:latest
          - alpine:latest
        exclude:
          # Arch publishes an image for x86_64 alone.
          - runner: ubuntu-24.04-arm
            image: archlinux:latest
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: ${{ matrix.runner }}
      - run: .ci/smoke "$IMAGE"
        env:
          IMAGE: ${{ matrix.image }}
          MINION_BOOTSTRAP: minion-bootstrap

  # Built as for a release.
  build-windows:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal && rustup target add x86_64-pc-windows-gnu
      - run: sudo apt-get update && sudo apt-get install -y gcc-mingw-w64-x86-64
      - run: cargo build --locked --release --target x86_64-pc-windows-gnu
      - uses: actions/upload-artifact@v7
        with:
          name: windows
          path: target/x86_64-pc-windows-gnu/release/minion-bootstrap.exe

  windows:
    needs: build-windows
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2022, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: windows
      - run: .ci/smoke-steps/windows.ps1 ./minion-bootstrap.exe
        shell: pwsh

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
        type: [stable, tarball]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release && cp target/*/release/minion-bootstrap .
      - run: sudo sh .ci/smoke-steps/macos.sh ./minion-bootstrap "$TYPE"
        env:
          TYPE: ${{ matrix.type }}
