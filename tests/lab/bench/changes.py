"""Changes to a minion that is at work: how long one keeps it silent, and how long an upgrade takes."""

from functools import partial

from hosts import Host, Sample, fresh_host
from trials import INSTALLERS, SALT, Results

PROGRAM = "/lab/bin/minion-bootstrap"


def join(host: Host, *arguments: str) -> None:
    host.time([PROGRAM, "-A", "salt", "-i", host.name, *arguments], until_key=True)
    # A pending minion ignores a stop until its next attempt, which would add up to ten seconds at random.
    host.accept_key()
    host.wait_until_connected()


def silence(work: str, who: str) -> Results:
    """A restart counts from the order to stop, and a rollback from the crash."""
    commands = {
        ("silence", "ours"): f"ActiveExit 0 {PROGRAM} -C --or-revert --set mine_interval=61",
        ("rollback", "ours"): f"InactiveEnter 3 {PROGRAM} -C --or-revert --set sock_dir=/proc/nowhere",
    }
    command = commands.get((work, who), "ActiveExit 0 systemctl restart salt-minion")
    with fresh_host() as host:
        join(host, "-R", "mirror/artifactory")
        seconds = host.sh(f"/lab/runtime/bin/python3 /lab/bench/silence.py {command} 2>/dev/null")
        yield work, who, Sample(float(seconds), 0, {})


def upgrade(who: str) -> Results:
    """Each contender upgrades the whole packages from the same code under an earlier version."""
    commands = {
        "ours": [PROGRAM, "upgrade", "--json", SALT],
        "script": [*INSTALLERS["script"], "stable", SALT],
    }
    with fresh_host() as host:
        join(host, "-R", "mirror/two", "stable", "3008.0")
        before = host.minion_pid()
        sample = host.time(commands[who])
        if host.minion_pid() == before or host.sh("dpkg-query -Wf '${Version}' salt-minion") != SALT:
            raise SystemExit(f"{who} did not upgrade the minion")
        yield "upgrade", who, sample


def status() -> Results:
    """Both ask the same joined minion, by turns."""
    with fresh_host() as host:
        join(host, "-R", "mirror/artifactory")
        for _ in range(3):
            yield "status", "ours", host.time([PROGRAM, "status"])
            yield "status", "floor", host.time(["salt-call", "test.ping"])


GROUPS = {
    "status": [status],
    "silence": [partial(silence, "silence", "ours"), partial(silence, "silence", "floor")],
    "rollback": [partial(silence, "rollback", "ours"), partial(silence, "rollback", "floor")],
    "upgrade": [partial(upgrade, "ours"), partial(upgrade, "script")],
}
