"""Succeeds only if a minion's process is running a job that the master published.

The arguments are the minion's cache folder and the id of the process.
"""

import pathlib
import sys
from typing import Any, Dict, Iterator

import msgpack


def running_jobs(cache: str) -> Iterator[Dict[str, Any]]:
    for record in pathlib.Path(cache, "proc").glob("*"):
        try:
            yield msgpack.unpackb(record.read_bytes(), strict_map_key=False, unicode_errors="replace")
        except (OSError, ValueError):
            # Another job has just ended, or is still writing its record.
            continue


jobs = [job for job in running_jobs(sys.argv[1]) if job.get("pid") == int(sys.argv[2])]
# Scheduled and start-up jobs have no target. Without `multiprocessing`, all jobs share one process.
sys.exit(0 if jobs and all("tgt" in job and "schedule" not in job for job in jobs) else 1)
