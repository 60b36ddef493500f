"""Prints, as JSON, the jobs that one process of a minion is running.

The arguments are the minion's cache folder and the id of the process.
"""

import json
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


def describe(job: Dict[str, Any]) -> Dict[str, bool]:
    functions = job.get("fun", [])
    return {
        # Scheduled and start-up jobs have no target.
        "is_published": "tgt" in job and "schedule" not in job,
        "runs_states": any(name.startswith("state.") for name in ([functions] if isinstance(functions, str) else functions)),
    }


print(json.dumps([describe(job) for job in running_jobs(sys.argv[1]) if job.get("pid") == int(sys.argv[2])]))
