# shellcheck shell=bash
# ansible-core from the Python package index, for the Python of /lab/runtime. A scenario mounts it.
# needs: release
"$(built release)/python/bin/python3" -B -m pip install -q --target "$OUT/ansible" ansible-core
