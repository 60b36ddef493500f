"""Runs the program that a rollout has just brought to this minion, and prints its JSON document.

The argument is a JSON object. It has the program's arguments, or else names a parcel that holds them and their files.
"""

import hashlib
import io
import json
import pathlib
import shutil
import subprocess
import sys
import tarfile
from typing import Any, Dict, List


def unpack(parcel: pathlib.Path, pki: pathlib.Path, folder: pathlib.Path) -> List[str]:
    import salt.crypt

    line, _, encrypted = parcel.read_bytes().partition(b"\n")
    parcel.unlink()
    head = json.loads(line)
    wrapped = head["keys"][hashlib.sha256((pki / "minion.pub").read_bytes().strip()).hexdigest()]
    load = getattr(salt.crypt.PrivateKey, "from_file", salt.crypt.PrivateKey)
    secret = load(str(pki / "minion.pem")).decrypt(bytes.fromhex(wrapped), **head["options"])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    with tarfile.open(fileobj=io.BytesIO(salt.crypt.Crypticle({}, secret).decrypt(encrypted))) as archive:
        # It is the master's own, and newer Pythons would otherwise change its modes.
        archive.extraction_filter = lambda entry, _: entry
        for entry in archive.getmembers():
            entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        archive.extractall(folder)
    arguments: List[str] = json.loads((folder / "arguments.json").read_text())
    return arguments


def main(task: Dict[str, Any]) -> None:
    program = pathlib.Path(task["program"])
    if not program.is_file() or hashlib.sha256(program.read_bytes()).hexdigest() != task["checksum"]:
        sys.exit("it has not arrived whole from the master's file server")
    program.chmod(0o700)
    if task["confirm"]:
        # An earlier try at this rollout may have left its change waiting. That this job has come is the proof.
        subprocess.run([str(program), "confirm", task["confirm"]], capture_output=True, check=False)
    if "parcel" not in task:
        subprocess.run([str(program), *task["arguments"]], check=False)
        return
    folder = pathlib.Path(task["parcel"])
    try:
        arguments = unpack(pathlib.Path(task["parcel"] + ".parcel"), pathlib.Path(task["pki"]), folder)
        subprocess.run([str(program), *arguments], cwd=folder, check=False)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


main(json.loads(sys.argv[1]))
