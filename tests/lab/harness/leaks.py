"""Notes in /root/leaks each command line that holds one of the lines of /root/secrets."""

import glob
import time

with open("/root/secrets", "rb") as file:
    secrets = file.read().splitlines()

while True:
    for path in glob.glob("/proc/[0-9]*/cmdline"):
        try:
            with open(path, "rb") as file:
                line = file.read()
        except OSError:
            continue
        if any(secret in line for secret in secrets):
            with open("/root/leaks", "ab") as leaks:
                leaks.write(line.replace(b"\0", b" ") + b"\n")
    time.sleep(0.05)
