"""What is timed. A trial takes one fresh host, and yields a sample for each kind of work that it did there."""

import json
import os
from collections.abc import Callable, Iterator
from functools import partial

from hosts import Host, Sample, fresh_host

SALT = os.environ["SALT"]
INSTALLERS = {
    "ours": ["/lab/bin/minion-bootstrap", "--json", "-R", "mirror/artifactory"],
    "script": ["sh", "/lab/tools/bootstrap-salt.sh"],
}

# What differs from Debian's packages: the host's image, and our words for the source.
IMAGES = {"dnf": "managers", "pip": "newcomer"}
TYPES = {"tarball": ["tarball"], "pip": ["--pip-index", "https://mirror/pypi-sources", "pip"]}

# The work, who did it, and what it cost.
Results = Iterator[tuple[str, str, Sample]]


def install_command(who: str, source: str, host: Host) -> list[str]:
    if who == "floor":
        return [f"/lab/bench/floor-{source}.sh", host.name, SALT]
    return [*INSTALLERS[who], "-A", "salt", "-i", host.name, *TYPES.get(source, ["stable"]), SALT.partition(".")[0]]


def install(who: str, source: str, condition: str = "") -> Results:
    image = IMAGES.get(source, "debian-12")
    with fresh_host(image, slow=condition == "slow", one_core=condition == "one-core") as host:
        if source == "dnf":
            host.sh("cat >/etc/os-release", "ID=rocky\nID_LIKE=rhel\nVERSION_ID=9.6\n")
        command = install_command(who, source, host)
        yield f"{source} {condition}".strip(), who, host.time(command, until_key=True)
        if source == "packages" and not condition and who != "floor":
            yield from second_run(who, host, command)


def second_run(who: str, host: Host, first_command: list[str]) -> Results:
    host.accept_key()
    host.wait_until_connected()
    yield "again", who, host.time(first_command)


def large_configurations() -> Results:
    with fresh_host() as host:
        for megabytes in (1, 10):
            entry = {"role": "web", "release": "3006.10", "ports": [80, 443], "note": "two words"}
            count = megabytes * 10**6 // len(json.dumps({"host-000000": entry}))
            grains = {f"host-{number:06}": entry for number in range(count)}
            host.sh("rm -rf /etc/salt /var/lib/minion-bootstrap; cat >/root/big.json", json.dumps({"grains": grains}))
            command = [*INSTALLERS["ours"], "-C", "-X", "-j", "@/root/big.json"]
            yield f"json {megabytes}", "ours", host.time(command, poll=0.001)


def many_keys() -> Results:
    with fresh_host() as host:
        for count in (1000, 10000):
            host.sh("rm -rf /etc/salt /var/lib/minion-bootstrap")
            host.sh(f"/lab/runtime/bin/python3 /lab/bench/make-keys.py /root/keys {count}")
            yield f"keys {count}", "ours", host.time([*INSTALLERS["ours"], "-C", "-M", "-X", "-k", "/root/keys"])


def installs(source: str, contenders: str, condition: str = "") -> list[Callable[[], Results]]:
    return [partial(install, who, source, condition) for who in contenders.split()]


# On Debian the script has no way to the archive, so the archive is compared with the script's packages.
GROUPS = {
    "packages": installs("packages", "ours script floor"),
    "tarball": installs("tarball", "ours floor"),
    "dnf": installs("dnf", "ours floor"),
    "pip": installs("pip", "ours floor"),
    "slow": installs("packages", "ours script floor", "slow") + installs("tarball", "ours floor", "slow"),
    "one-core": installs("packages", "ours floor", "one-core"),
    "json": [large_configurations],
    "keys": [many_keys],
}
