"""jobs.py ID FUNCTION SECONDS: prints what one minion returns for a job, as JSON, or nothing if it does not answer.

`salt` needs a second of processor time to start, and scenarios send thousands of jobs. So the first call leaves a server
behind that has imported Salt's client, and that forks for each job.
"""

import json
import os
import signal
import socket
import sys
import time

ADDRESS = "\0lab-jobs"


def serve() -> None:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(ADDRESS)
    listener.listen(64)
    import salt.client
    import salt.transport.zeromq

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        connection = listener.accept()[0]
        if os.fork() == 0:
            try:
                minion, function, seconds = json.loads(connection.makefile().readline())
                signal.alarm(seconds + 1)
                client = salt.client.LocalClient()
                job = client.run_job([minion], function, tgt_type="list", timeout=seconds, listen=True)
                event = client.event.get_event(wait=seconds, tag=f"salt/job/{job['jid']}/ret/")
                connection.sendall(json.dumps(event["return"]).encode())
            finally:
                os._exit(0)
        connection.close()


def start_server() -> None:
    if os.fork() == 0:
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        os.execv(sys.executable, [sys.executable, "-I", __file__])


def ask(minion: str, function: str, seconds: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(ADDRESS) != 0:
        start_server()
        while connection.connect_ex(ADDRESS) != 0:
            time.sleep(0.1)
    connection.sendall(json.dumps([minion, function, int(seconds)]).encode() + b"\n")
    print(connection.makefile().read())


if len(sys.argv) == 1:
    serve()
else:
    ask(*sys.argv[1:])
