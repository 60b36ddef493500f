"""minion.py QUESTION: prints, as JSON, how Salt stands on this host. It writes nothing and opens no connection.

It takes nothing from the program under test. `look.rs` describes the question and the answer.
"""

import glob
import hashlib
import json
import os
import re
import socket
import subprocess
import sys


def read(path: str) -> str:
    try:
        with open(path, encoding="latin-1") as file:
            return file.read()
    except OSError:
        return ""


def changed_at(path: str) -> float:
    return os.stat(path).st_ctime if os.path.exists(path) else 0


def only_prefix() -> str | None:
    patterns = [top + "/*" * depth + "/bin/salt-call" for top in ("/home", "/root", "/srv", "/tmp") for depth in (1, 2)]
    found = [path.removesuffix("/bin/salt-call") for pattern in patterns for path in glob.glob(pattern)]
    found = [prefix for prefix in found if os.path.isdir(prefix + "/etc/salt")]
    return found[0] if len(found) == 1 else None


def salt_call(prefix: str) -> str | None:
    """The real file behind the command. Under a prefix, the command is a script that names it."""
    if prefix:
        places = [prefix + "/opt/saltstack/salt/bin", prefix + "/opt/saltstack/venv/bin"]
    else:
        places = ["/usr/bin", "/usr/local/bin", "/opt/saltstack/salt/bin", "/opt/saltstack/venv/bin"]
    found = [os.path.realpath(place + "/salt-call") for place in places if os.path.exists(place + "/salt-call")]
    beside_python = [path for path in found if os.path.exists(os.path.dirname(path) + "/python3")]
    return next(iter(beside_python + found), None)


def configuration_files(folder: str) -> list[str]:
    paths = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in ("pki", "__pycache__")]
        paths += [os.path.join(parent, name) for name in files if name != "_schedule.conf"]
    return sorted(filter(os.path.isfile, paths))


def ask_salt(command: str, folder: str, script: str) -> dict | None:
    pythons = [os.path.dirname(command) + path for path in ("/bin/python3", "/python3")]
    python = next(filter(os.path.exists, pythons), None)
    try:
        ask = [python or "python3", "-B", "-c", script, folder]
        asked = subprocess.run(ask, capture_output=True, cwd="/", check=False)
        return json.loads(asked.stdout.splitlines()[-1])
    except (OSError, IndexError, ValueError):
        return None


def event_bus(folder: str) -> dict | None:
    """A running minion listens on a socket that is named after its id."""
    for line in read("/proc/net/unix").splitlines():
        found = re.fullmatch(r"\S+ \S+ \S+ 00010000 \S+ \S+ +(\d+) (.*/minion_event_(\w+)_pub\.ipc)", line)
        if found and os.path.exists(found[2]) and os.path.realpath(os.path.dirname(found[2])) == os.path.realpath(folder):
            return {"inode": int(found[1]), "id_hash": found[3], "opened": os.stat(found[2]).st_mtime}
    return None


def has_minion_process() -> bool:
    commands = [read(path) for path in glob.glob("/proc/[0-9]*/cmdline") if path != f"/proc/{os.getpid()}/cmdline"]
    return any(re.match(r"[^\0]*python[\d.]*[\0 ].*/salt-minion\b", command) for command in commands)


def connections() -> list[dict]:
    found = []
    for line in read("/proc/net/tcp").splitlines()[1:] + read("/proc/net/tcp6").splitlines()[1:]:
        fields = line.split()
        address, port = fields[2].split(":")
        is_ipv4 = address[:-8] in ("", "0000000000000000FFFF0000")
        if fields[3] == "01":
            peer = socket.inet_ntoa(bytes.fromhex(address[-8:])[::-1]) if is_ipv4 else "127.0.0.1"
            found.append({"address": peer, "port": int(port, 16), "inode": int(fields[9])})
    return found


def resolve(master: str) -> str | None:
    """The lab has no name server, and IPv6 on loopback alone."""
    if "::1" in master:
        return "127.0.0.1"
    name = master.split(":")[0]
    if re.fullmatch(r"[\d.]+", name):
        return name
    entries = [line.split("#")[0].split() for line in read("/etc/hosts").splitlines()]
    return next((entry[0] for entry in entries if name in entry[1:] and ":" not in entry[0]), None)


def look(question: dict) -> dict | None:
    prefix = only_prefix() if question["under_prefix"] else ""
    if prefix is None:
        return None
    folder = question["folder"] or prefix + "/etc/salt"
    command, files = salt_call(prefix), configuration_files(folder)
    inputs = [folder, command and changed_at(command), [(path, read(path)) for path in files]]
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    if digest == question["known_digest"]:
        salt = question["known_salt"]
    else:
        salt = command and ask_salt(command, folder, question["ask_salt"])

    settings = (salt or {}).get("settings") or {}
    masters = settings.get("master") or []
    masters = [str(master) for master in (masters if isinstance(masters, list) else [masters])]
    pki = settings.get("pki_dir", folder + "/pki/minion")
    sockets = settings.get("sock_dir", prefix + "/var/run/salt/minion")
    log = str(settings.get("log_file", prefix + "/var/log/salt/minion"))
    log_text = read(log) if os.path.isfile(log) else ""
    return {
        "folder": folder,
        "digest": digest,
        "salt": salt,
        "files_changed": max(map(changed_at, [folder + "/minion.d", command or "", *files])),
        "code_changed": changed_at(command or ""),
        "key": read(pki + "/minion.pub"),
        "master_key": read(pki + "/minion_master.pub"),
        "has_process": has_minion_process(),
        "bus": event_bus(sockets),
        "last_active": max(changed_at(log) if log_text else 0, changed_at(sockets)),
        "was_ever_refused": not os.path.isfile(log) or "has rejected this minion" in log_text,
        "connections": connections(),
        "masters": masters,
        "addresses": {name: resolve(name) for name in masters + question["names"]},
    }


print(json.dumps(look(json.loads(sys.argv[1]))))
