"""Has the running minion do a job that needs its master, and prints how that went as one line of JSON.

The arguments are the configuration's folder, the seconds to wait, the daemon's process id or 0, and its minion id or
nothing. With `--version` after them, the minion is also asked which Salt it runs.

The job is a scheduled one that is never saved, and whose result the master does not store.
"""

import contextlib
import json
import os
import signal
import sys
import tempfile
import time
from typing import Any, Dict, Iterator, Optional

import salt.config
import salt.utils.event
import salt.utils.process
import salt.version

JOB = {"enabled": False, "return_job": "nocache", "maxrunning": 9}
ADDED = "/salt/minion/minion_schedule_add_complete"
RETURNED = "__schedule_return"
# With several masters the job runs once for each. After one has failed, the others get this many seconds.
OTHER_MASTERS_TIME = 3


def load_options(folder: str, minion_id: str) -> Dict[str, Any]:
    try:
        options = salt.config.minion_config(os.path.join(folder, "minion"), minion_id=minion_id or None)
    except (Exception, SystemExit):
        # The files may have been spoilt since the daemon read them.
        options = dict(salt.config.DEFAULT_MINION_OPTS)
    options["id"] = minion_id or options["id"]
    return options


class Check:
    def __init__(self, options: Dict[str, Any], seconds: float, process: int) -> None:
        self.options = options
        self.process = process
        self.name = ""
        self.bus = salt.utils.event.get_event("minion", opts=options, listen=False)
        self.deadline = time.monotonic() + seconds

    def is_over(self) -> bool:
        has_died = self.process != 0 and not salt.utils.process.os_is_running(self.process)
        return has_died or time.monotonic() > self.deadline

    def events(self, tag: str, seconds: float) -> Iterator[Dict[str, Any]]:
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self.is_over():
            event = self.bus.get_event(wait=0.5, tag=tag)
            if event:
                yield event

    def order(self, func: str, **arguments: Any) -> None:
        self.bus.fire_event(dict(arguments, func=func, name=self.name, persist=False), "manage_schedule")

    def start_job(self, function: str) -> bool:
        """A minion drops every order until it has its pillar, so the first is repeated until it is confirmed."""
        self.name = "minion-bootstrap-check-" + os.urandom(8).hex()
        try:
            while not self.is_over():
                self.order("add", schedule={self.name: dict(JOB, function=function)})
                if any(self.name in event.get("schedule", {}) for event in self.events(ADDED, 1)):
                    self.order("run_job")
                    return True
            return False
        finally:
            # The job does not need its entry once it has started.
            self.order("delete")

    def result(self) -> Optional[Dict[str, Any]]:
        failure: Optional[Dict[str, Any]] = None
        for event in self.events(RETURNED, float("inf")):
            if event.get("schedule") != self.name:
                continue
            if event.get("success") or not isinstance(self.options["master"], list):
                return event
            failure, self.deadline = event, min(self.deadline, time.monotonic() + OTHER_MASTERS_TIME)
        return failure

    def other_version(self) -> Optional[str]:
        """A service may start another Salt than the installed one, which is the one that this script runs on."""
        result = self.result() if self.start_job("test.version") else None
        version = result["return"] if result and result.get("success") else None
        return version if isinstance(version, str) and version != salt.version.__version__ else None

    def run(self, asks_for_version: bool) -> Dict[str, Any]:
        if not self.bus.connect_pub(timeout=min(5, self.deadline - time.monotonic())):
            return {"state": "no_bus"}
        self.bus.subscribe(RETURNED)
        result = self.result() if self.start_job("cp.envs") else None
        if result and result.get("success"):
            return {"state": "passed", "other_version": self.other_version() if asks_for_version else None}
        # Salt gives a job no process id in a blackout.
        if result and ("pid" not in result or "is not available" in str(result.get("return"))):
            return {"state": "forbidden"}
        cache = self.options["cachedir"]
        error = write_error(os.path.join(cache, "proc")) or write_error(cache)
        if error:
            return {"state": "disk", "folder": cache, "error": error}
        return {"state": "failed", "process": result["pid"]} if result else {"state": "timed_out"}


def write_error(folder: str) -> Optional[str]:
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(8192))
    except FileNotFoundError:
        return None
    except OSError as error:
        return error.strerror
    return None


def main() -> None:
    # A signal must not leave the entry in the schedule.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    folder, seconds, process, minion_id = sys.argv[1:5]
    reply = {"state": "no_bus"}
    with contextlib.suppress(ConnectionError):
        reply = Check(load_options(folder, minion_id), float(seconds), int(process)).run("--version" in sys.argv[5:])
    print("\n" + json.dumps(reply), flush=True)
    # Salt's sockets would keep the process waiting.
    os._exit(0)


main()
