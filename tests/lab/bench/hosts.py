"""A fresh host as the benchmark wants it, and one timed command there."""

import contextlib
import dataclasses
import json
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
MASTER, PKI = "minion-lab-master", "/etc/salt/pki/master"


def lab(*arguments: str, stdin: str = "") -> str:
    command = [str(HERE.parent / "lab"), *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@dataclasses.dataclass
class Sample:
    seconds: float
    peak_megabytes: float
    # Seconds by step, where the command reports them.
    steps: dict[str, float]
    # How many a rollout has published.
    jobs: int = 0


@dataclasses.dataclass
class Host:
    name: str

    def sh(self, script: str, stdin: str = "") -> str:
        return lab("on", self.name, "sh", "-c", script, stdin=stdin)

    def minion_pid(self) -> str:
        return self.sh("systemctl is-active --quiet salt-minion && systemctl show --value -p MainPID salt-minion")

    def time(self, command: list[str], *, until_key: bool = False, poll: float = 0.05) -> Sample:
        """The clock runs inside the host, so Docker's own delays do not count."""
        stopwatch = ["/lab/runtime/bin/python3", "/lab/bench/stopwatch.py", str(poll)]
        run = json.loads(lab("on", self.name, *stopwatch, *command))
        if run["status"] != 0:
            raise SystemExit(f"{' '.join(command)} exited with {run['status']}\n{run['stdout']}{run['stderr']}")
        seconds = run["ended"] - run["started"]
        steps: dict[str, float] = {}
        for step in json.loads(run["stdout"])["steps"] if "--json" in command else []:
            name = f"{step['phase']}: {step['summary']}".replace(self.name, "ID")
            steps[name] = steps.get(name, 0) + step["seconds"]
        if until_key:
            seconds = max(seconds, self.key_arrival() - run["started"])
        if steps:
            steps["outside any step, until the key has arrived"] = max(0, seconds - sum(steps.values()))
        return Sample(seconds, run["peak_kilobytes"] * 1024 / 1e6, steps)

    def accept_key(self) -> None:
        lab("on", MASTER, "mv", f"{PKI}/minions_pre/{self.name}", f"{PKI}/minions/")

    def wait_until_connected(self) -> None:
        """And a moment more, in which the minion loads its modules."""
        self.sh("timeout 120 sh -c 'until ss -Htn state established dport = 4505 | grep -q .; do sleep 0.2; done'")
        time.sleep(1.5)

    def key_arrival(self) -> float:
        """Hosts share the machine's clock, so the time of the master's file will do."""
        key = f"{PKI}/minions_pre/{self.name}"
        script = f"until [ -e {key} ]; do sleep 0.2; done; stat -c %.3W {key}"
        return float(lab("on", MASTER, "timeout", "120", "sh", "-c", script))


@contextlib.contextmanager
def fresh_host(image: str = "debian-12", *, slow: bool = False, one_core: bool = False) -> Iterator[Host]:
    """Unlike a scenario's host, it has Debian's full index and a disk that honours fsync."""
    host = Host(f"bench-{secrets.token_hex(4)}")
    options = ["--image", image, "--env=LAB_DISK=", f"--volume={HERE}/on-host:/lab/bench:ro"]
    options += [f"--volume={lab('path', 'bench')}:/lab/tools:ro"] + ["--cpuset-cpus=0"] * one_core
    try:
        address = lab("host", host.name, *options)
        host.sh("echo 'deb http://mirror/debian-full bookworm main' >/etc/apt/sources.list")
        if slow:
            Path(lab("path"), "hosts", address, "faults").write_text("slow")
        os.sync()
        yield host
    finally:
        lab("rm", host.name)
