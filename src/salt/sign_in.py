"""Signs in to a minion's masters as that minion, to learn the key of the first that accepts it.

The arguments are the configuration's folder, an empty folder to work in, and the seconds to go on trying. The last line
printed is JSON. The minion's own files are only read, and no job is taken.
"""

import json
import logging
import os
import shutil
import sys
import time
from typing import Any, ClassVar, Dict, List

import salt.config
import salt.crypt
import salt.minion

PAUSE = 1


class Messages(logging.Handler):
    """Salt answers "retry" for a pending key, a rejected one and a silent master alike. Only its log tells which."""

    lines: ClassVar[List[str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


def sign_in(options: Dict[str, Any]) -> Dict[str, str]:
    del Messages.lines[:]
    try:
        options.update(salt.minion.prep_ip_port(options))
        options.update(salt.minion.resolve_dns(options, fallback=False))
        credentials = salt.crypt.SAuth(options).sign_in()
    except Exception:
        return {"state": "unreachable"}
    if isinstance(credentials, dict):
        with open(os.path.join(options["pki_dir"], "minion_master.pub")) as file:
            return {"state": "accepted", "key": file.read()}
    said = " ".join(Messages.lines)
    return {"state": "rejected" if "has rejected" in said else "pending" if "has cached" in said else "unreachable"}


def main() -> None:
    logging.getLogger().addHandler(Messages())
    folder, work, deadline = sys.argv[1], sys.argv[2], time.monotonic() + float(sys.argv[3])
    options = dict(salt.config.minion_config(os.path.join(folder, "minion")))
    for name in ("minion.pem", "minion.pub", "master_sign.pub"):
        if os.path.exists(os.path.join(options["pki_dir"], name)):
            shutil.copy(os.path.join(options["pki_dir"], name), work)
    options.update(pki_dir=work, master_finger="", rejected_retry=True, retry_dns=0)
    options.update(auth_timeout=5, auth_tries=1, auth_safemode=True, auth_events=False)
    masters = options["master"] if isinstance(options["master"], list) else [options["master"]]
    order = ["accepted", "pending", "unreachable", "rejected"]
    while True:
        replies = []
        for master in masters:
            replies.append(dict(sign_in(dict(options, master=master)), master=master))
            if replies[-1]["state"] == "accepted":
                break
        best = min(replies, key=lambda reply: order.index(reply["state"]))
        if best["state"] in ("accepted", "rejected") or time.monotonic() + PAUSE > deadline:
            print("\n" + json.dumps(best), flush=True)
            # Salt's sockets would keep the process waiting for a master that is silent.
            os._exit(0)
        time.sleep(PAUSE)


main()
