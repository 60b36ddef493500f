"""An upgrade of a small fleet: by `rollout`, and by a bare upgrade, restart and ping through Salt."""

import contextlib
import dataclasses
from functools import partial

from hosts import fresh_host
from joining import PROGRAM, PYTHON, other_host, wait_until_idle
from trials import SALT, Results

COMMANDS = {
    "ours": [PROGRAM, "rollout", "*", "--batch", "2", "--", "upgrade", SALT],
    "floor": ["/lab/bench/floor-rollout.sh", SALT, "web1", "web2,web3"],
}


def upgrade_fleet(who: str) -> Results:
    with contextlib.ExitStack() as hosts:
        master = hosts.enter_context(other_host("--image", "master"))
        master.sh("echo 'auto_accept: true' >/etc/salt/master.d/open.conf && systemctl restart salt-master")
        address = master.sh("hostname -i")
        for number in (1, 2, 3):
            minion = hosts.enter_context(fresh_host())
            minion.time([PROGRAM, "-A", address, "-i", f"web{number}", "--wait", "-R", "mirror/two", "stable", "3008.0"])
        wait_until_idle(master)
        sample = master.time(COMMANDS[who])
        if master.sh(f"salt --timeout 30 --out txt '*' test.version | grep -c ' {SALT}$'") != "3":
            raise SystemExit(f"{who} did not upgrade the fleet")
        yield "rollout", who, sample


def simulated_fleet(size: int) -> Results:
    """The master and our program are real, and each minion answers at once."""
    with other_host("--image", "master") as master:
        wait_until_idle(master)
        master.sh(f"systemd-run -p StandardOutput=file:/run/jobs {PYTHON} /lab/bench/simulate-fleet.py {size}")
        master.sh("until grep -qs ready /run/jobs; do sleep 0.2; done")
        sample = master.time([PROGRAM, "rollout", "*", "--change-id", "bench", "--", "upgrade", SALT])
        yield f"fleet {size}", "ours", dataclasses.replace(sample, jobs=int(master.sh("grep -vc ready /run/jobs")))


SIMULATED = [partial(simulated_fleet, 200), partial(simulated_fleet, 2000)]
TRIALS = [partial(upgrade_fleet, "ours"), partial(upgrade_fleet, "floor")]
