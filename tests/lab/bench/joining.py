"""From a host with no key to its first answered test.ping: with a token, and with the script and `auto_accept`."""

import contextlib
import json
import secrets
import subprocess
from collections.abc import Iterator

from hosts import HERE, Host, Sample, fresh_host, lab
from trials import INSTALLERS, SALT, Results, install_command

PROGRAM = "/lab/bin/minion-bootstrap"
PYTHON = "/lab/runtime/bin/python3"
VERSION = ["stable", SALT.partition(".")[0]]


@contextlib.contextmanager
def other_host(*options: str) -> Iterator[Host]:
    host = Host(f"bench-{secrets.token_hex(4)}")
    try:
        lab("host", host.name, "--env=LAB_DISK=", f"--volume={HERE}/on-host:/lab/bench:ro", *options)
        yield host
    finally:
        lab("rm", host.name)


def wait_until_idle(master: Host) -> None:
    """A master goes on loading modules after it has opened its ports, and answers a job only then."""
    master.sh("timeout 120 sh -c 'until salt-run --timeout 5 manage.up; do sleep 1; done; sleep 3' >/dev/null 2>&1")


def time_until_ping(master: Host, host: Host, command: list[str]) -> Sample:
    """Hosts share the machine's clock, so the master's time of the answer will do."""
    pinging = [str(HERE.parent / "lab"), "on", master.name, "timeout", "300", PYTHON, "/lab/bench/first-ping.py"]
    with subprocess.Popen([*pinging, host.name], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as pinger:
        assert pinger.stdout and pinger.stdout.readline() == "ready\n"
        run = json.loads(lab("on", host.name, PYTHON, "/lab/bench/stopwatch.py", "0.05", *command))
        if run["status"] != 0:
            pinger.terminate()
            raise SystemExit(f"{command[0]} exited with {run['status']}\n{run['stdout']}{run['stderr']}")
        return Sample(float(pinger.stdout.read()) - run["started"], run["peak_kilobytes"] * 1024 / 1e6, {})


def with_a_token() -> Results:
    with other_host("--image", "master") as master, fresh_host() as host:
        join = [*INSTALLERS["ours"], "--join", master.sh(f"{PROGRAM} token create --uses 2 2>/dev/null")]
        wait_until_idle(master)
        yield "join", "ours", time_until_ping(master, host, [*join, "-i", host.name, *VERSION])

        host.sh(f"{PROGRAM} seal")
        with other_host("--clone", host.name) as clone:
            clone.sh("sync")
            yield "join sealed", "ours", time_until_ping(master, clone, [*join, "-i", clone.name, *VERSION])


def with_auto_accept() -> Results:
    with other_host("--image", "master") as master, fresh_host() as host:
        master.sh("echo 'auto_accept: true' >/etc/salt/master.d/open.conf && systemctl restart salt-master")
        wait_until_idle(master)
        command = [*INSTALLERS["script"], "-A", master.sh("hostname -i"), "-i", host.name, *VERSION]
        sample = time_until_ping(master, host, command)
        yield "join", "script", sample
        yield "join sealed", "script", sample


def until_pending() -> Results:
    """The floor of a join is our own install, as far as a pending key."""
    with fresh_host() as host:
        yield "join", "floor", host.time(install_command("ours", "packages", host), until_key=True)


TRIALS = [with_a_token, with_auto_accept, until_pending]
