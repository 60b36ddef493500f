"""Stands in for any number of minions, on a real master. It puts each one's answer to each job in the job cache.

It prints a line for each job. The argument is the number of minions, whose keys it accepts first.
"""

import json
import sys
from pathlib import Path
from typing import Any

import salt.config
import salt.loader
import salt.utils.event


def answer(functions: list[str], arguments: list[Any]) -> dict[str, Any]:
    if "grains.item" in functions:
        grains = {"kernel": "Linux", "cpuarch": "x86_64", "pythonexecutable": "python3"}
        return {"grains.item": grains, "config.get": "/var/cache/salt/minion", "config.option": "/etc/salt/pki/minion"}
    if "saltutil.running" in functions:
        return {"saltutil.running": []}
    change = {"id": "bench", "outcome": "kept" if "confirm" in arguments[-1][0] else "undecided"}
    return {"cmd.run_all": {"stdout": json.dumps({"ok": True, "changed": True, "last_change": change})}}


options = salt.config.master_config("/etc/salt/master")
keys = Path(options["pki_dir"])
for number in range(int(sys.argv[1])):
    (keys / "minions" / f"web{number:04}").write_bytes((keys / "master.pub").read_bytes())
store = salt.loader.returners(options, {})["local_cache.returner"]
bus = salt.utils.event.get_master_event(options, options["sock_dir"], listen=True)
print("ready", flush=True)
for event in bus.iter_events(tag="salt/job/", full=True):
    if event["tag"].endswith("/new"):
        job = event["data"]
        print(job["jid"], flush=True)
        for minion in job["tgt"]:
            store({"jid": job["jid"], "id": minion, "return": answer(job["fun"], job["arg"]), "retcode": 0})
