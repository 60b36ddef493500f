"""Halves the time that imports take, by asking Wine less about the runtime's files.

Under Wine, `stat` is several messages to other processes. The runtime is read-only, so one listing of a folder can
answer for every file in it.
"""

import functools
import os
import sys
from importlib import _bootstrap_external as importer

RUNTIME = sys.base_prefix + os.sep

usual_stat = importer._path_stat
usual_read = importer.FileLoader.get_data


@functools.cache
def listing(folder):
    with os.scandir(folder) as entries:
        return {entry.name.lower(): entry.stat() for entry in entries}


def stat(path):
    if not path.startswith(RUNTIME):
        return usual_stat(path)
    folder, _, name = path.rpartition(os.sep)
    return listing(folder).get(name.lower()) or usual_stat(path)


def read(loader, path):
    if not (isinstance(path, str) and path.startswith(RUNTIME)):
        return usual_read(loader, path)
    descriptor = os.open(path, os.O_RDONLY | os.O_BINARY)
    try:
        return os.read(descriptor, stat(path).st_size)
    finally:
        os.close(descriptor)


def install():
    importer._path_stat = stat
    importer.FileLoader.get_data = read
