"""master.py FOLDER ID...: prints, as JSON, the keys that the master configured in FOLDER has filed for these ids.

It prints null if a master with another configuration runs here, since the minion may be talking to that one.
"""

import glob
import json
import os
import re
import sys


def read(path: str) -> str:
    try:
        with open(path, encoding="latin-1") as file:
            return file.read()
    except OSError:
        return ""


def look(folder: str, ids: list[str]) -> dict | None:
    commands = [read(path).replace("\0", " ") for path in glob.glob("/proc/[0-9]*/cmdline")]
    if any(re.search(r"/salt-master .*(-c|--config-dir)\b", command) and folder not in command for command in commands):
        return None
    text = "\n".join(map(read, [folder + "/master", *sorted(glob.glob(glob.escape(folder) + "/master.d/*.conf"))]))
    named = re.findall(r"""^["']?pki_dir["']?: *["']?([^"'\n]+)""", text, re.MULTILINE)
    pki = named[-1] if named and os.path.isdir(named[-1]) else folder + "/pki/master"
    filed = []
    for state in ("minions", "minions_pre", "minions_rejected", "minions_denied"):
        for path in (f"{pki}/{state}/{name}" for name in ids):
            try:
                filed.append({"folder": state, "since": os.stat(path).st_ctime, "key": read(path)})
            except OSError:
                continue
    return {"own_key": read(pki + "/master.pub"), "filed": filed}


print(json.dumps(look(sys.argv[1], sys.argv[2:])))
