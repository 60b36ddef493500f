"""On a master: prints `ready`, and then the time at which a minion first answers test.ping.

It sends nothing until the minion has signed in, so that it takes no processor time from the install.
Usage: first-ping.py ID
"""

import sys
import time

import salt.client

SECONDS_BETWEEN_PINGS = 0.25

minion = sys.argv[1]
client = salt.client.LocalClient()
bus = client.event
bus.connect_pub()
print("ready", flush=True)

next_ping = float("inf")
while True:
    event = bus.get_event(wait=0.05, full=True) or {"tag": "", "data": {}}
    data = event["data"]
    if data.get("id") == minion and data.get("fun") == "test.ping" and data.get("return") is True:
        print(time.time())
        break
    if data.get("id") == minion and event["tag"] == "salt/auth" and data.get("act") == "accept":
        next_ping = min(next_ping, time.time())
    if time.time() >= next_ping:
        client.pub([minion], "test.ping", tgt_type="list", listen=True)
        next_ping = time.time() + SECONDS_BETWEEN_PINGS
