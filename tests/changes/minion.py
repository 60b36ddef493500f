#!/usr/bin/env python3
"""Stands in for salt-minion. It reads flat `key: value` drop-ins, and connects to its master as a joined minion does.

It ends at once if `crash` is set or its version is 3008.9. It writes what it runs with to `running.json` in the prefix.
"""

import json
import os
import pathlib
import socket
import sys
import time

config = pathlib.Path(sys.argv[2])
prefix = config.parent.parent
version = (prefix / "opt/saltstack/salt/version").read_text()
lines = [line for file in sorted(config.glob("minion.d/*.conf")) for line in file.read_text().splitlines()]
settings = {key: value.strip(" \"'") for key, _, value in (line.partition(":") for line in lines)}
if settings.get("crash") or version == "3008.9":
    sys.exit("this minion cannot start")

pki = config / "pki/minion"
pki.mkdir(parents=True, exist_ok=True)
if not (pki / "minion.pem").exists():
    (pki / "minion.pem").write_text(os.urandom(8).hex())
    (pki / "minion.pub").write_text("-----BEGIN PUBLIC KEY-----\nMIIB\n-----END PUBLIC KEY-----\n")

bus = socket.socket(socket.AF_UNIX)
bus.bind("")
bus.listen()
links = [socket.socket(), socket.socket()]
for link, port in zip(links, ["master_port", "publish_port"]):
    link.connect_ex(("127.0.0.1", int(settings[port])))
state = {"pid": os.getpid(), "version": version, "mine_interval": settings.get("mine_interval")}
(prefix / "running.new").write_text(json.dumps(state))
(prefix / "running.new").rename(prefix / "running.json")
while config.exists():
    time.sleep(0.5)
