# shellcheck shell=bash
# In the small index: Debian's Squid.
# needs: keys
mirror_debian bookworm squid
