"""An upgrade of a small fleet: by `rollout`, and by a bare upgrade, restart and ping through Salt."""

import contextlib
from functools import partial

from hosts import fresh_host
from joining import PROGRAM, other_host, wait_until_idle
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


TRIALS = [partial(upgrade_fleet, "ours"), partial(upgrade_fleet, "floor")]
