"""Runs a command that restarts the minion, and prints for how many seconds the minion took no jobs.

That is from one of systemd's timestamps until a new subscription to the master's publish port.
Usage: silence.py TIMESTAMP EXPECTED_STATUS COMMAND...
"""

import subprocess
import sys
import time
from pathlib import Path


def subscriptions() -> set[str]:
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return {row[9] for row in rows if row[2].endswith(f":{4505:04X}") and row[3] == "01" and row[9] != "0"}


def moment(timestamp: str) -> float:
    show = ["systemctl", "show", "--value", "--property", f"{timestamp}TimestampMonotonic", "salt-minion"]
    return int(subprocess.check_output(show)) / 1e6


def main() -> None:
    before, deadline = subscriptions(), time.monotonic() + 120
    command = subprocess.Popen(sys.argv[3:], stdout=subprocess.DEVNULL)
    while not subscriptions() - before:
        if time.monotonic() > deadline:
            raise SystemExit("the minion did not come back")
        time.sleep(0.02)
    back_at = time.monotonic()
    if command.wait() != int(sys.argv[2]):
        raise SystemExit(f"the command exited with {command.returncode}")
    print(back_at - moment(sys.argv[1]))


main()
