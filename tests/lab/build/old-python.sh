# shellcheck shell=bash
# Python 3.6, as RHEL 8 and SLES 15 have it, for a host to mount at the path that it was built for.
micromamba create -q -y --always-copy --no-pyc -p "$OUT/python" -c conda-forge python=3.6
