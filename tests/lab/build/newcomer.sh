# shellcheck shell=bash
# Debian 12 with what the README lists for its first command, and nothing more. Rust is mounted by whoever boots it.
# needs: debian-12
copy_image debian-12 newcomer
install_in_image newcomer bookworm gcc python3-venv python3-dev
