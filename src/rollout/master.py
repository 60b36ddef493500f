"""A client of the master's job system. Each line of input names a method of `Client`, and gets one line of JSON back.

The argument is the master's configuration file. What it has put on the file server goes when the input ends.
"""

import base64
import hashlib
import io
import json
import os
import pathlib
import shutil
import sys
import tarfile
import time
from typing import Any, Dict, List, Optional, Set, Tuple

import salt.client
import salt.config
import salt.crypt
import salt.exceptions
import salt.utils.minions

# Long enough for a master to restart.
PUBLISH_SECONDS = 120
LARGEST_PARCEL = 64 * 1024 * 1024


class Client:
    def __init__(self, config: str) -> None:
        self.opts = salt.config.client_config(config)
        self.salt = salt.client.LocalClient(mopts=self.opts)
        self.folder_name = "minion-bootstrap-" + os.urandom(4).hex()
        self.made: Optional[pathlib.Path] = None
        self.parcels = 0
        self.heard: Set[Tuple[str, str]] = set()

    def matching(self, target: str) -> List[str]:
        if not self.opts["job_cache"]:
            raise RuntimeError("results are read from the job cache, and `job_cache` is off")
        # Not greedy: a minion whose grains the master has never cached must not match every grain.
        found = salt.utils.minions.CkMinions(self.opts).check_minions(target, "compound", greedy=False)["minions"]
        return sorted(minion for minion in set(found) if self.key_of(minion).is_file())

    def key_of(self, minion: str) -> pathlib.Path:
        return pathlib.Path(self.opts.get("cluster_pki_dir") or self.opts["pki_dir"], "minions", minion)

    def publish(self, minions: List[str], functions: List[str], arguments: List[Any]) -> str:
        deadline = time.monotonic() + PUBLISH_SECONDS
        while True:
            try:
                # A list of functions has its results under their names, even if it has only one.
                jid = self.salt.run_job(minions, functions, arguments, tgt_type="list", listen=False).get("jid")
                if jid:
                    return str(jid)
                fault: Exception = RuntimeError("the master has not taken the job")
            except salt.exceptions.SaltException as error:
                fault = error
            if time.monotonic() > deadline:
                raise fault
            time.sleep(2)
            # A restarted master has another key for its local clients.
            self.salt = salt.client.LocalClient(mopts=self.opts)

    def new_returns(self, jids: List[str]) -> Dict[str, Any]:
        """Each return is handed on once."""
        returns = {}
        for jid in jids:
            for minion, returned in self.salt.get_cache_returns(jid).items():
                if (jid, minion) not in self.heard:
                    self.heard.add((jid, minion))
                    returns[minion] = returned["ret"]
        return returns

    def serve(self, name: str, contents: bytes) -> str:
        roots = self.opts["file_roots"].get("base")
        if not roots or "roots" not in self.opts["fileserver_backend"]:
            raise RuntimeError("the program is served from `file_roots`, so that needs `base` and the backend `roots`")
        folder = pathlib.Path(roots[0], self.folder_name)
        self.made = self.made or [path for path in [folder, *folder.parents] if not path.exists()][-1]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
        return "salt://{}/{}?saltenv=base".format(self.folder_name, name)

    def serve_program(self, name: str, contents: str) -> str:
        return self.serve(name, base64.b64decode(contents))

    def serve_parcel(
        self, minions: List[str], arguments: List[str], files: Dict[str, str], settings: Optional[List[str]]
    ) -> str:
        """A line of JSON with the parcel's key, once for each minion, and then an encrypted tar."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
            for name, text in [("arguments.json", json.dumps(arguments)), *([settings] if settings else [])]:
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(text.encode()), 0o600
                archive.addfile(entry, io.BytesIO(text.encode()))
            for name, path in files.items():
                archive.add(path, name, filter=lambda entry: as_roots(entry, packed.tell()))
        secret = salt.crypt.Crypticle.generate_key_string()
        options = {"algorithm": "OAEP-SHA224"} if self.opts.get("fips_mode") else {}
        load = getattr(salt.crypt.PublicKey, "from_file", salt.crypt.PublicKey)
        keys = {}
        for minion in minions:
            public = self.key_of(minion)
            name = hashlib.sha256(public.read_bytes().strip()).hexdigest()
            keys[name] = load(str(public)).encrypt(secret.encode(), **options).hex()
        head = json.dumps({"keys": keys, "options": options}).encode()
        self.parcels += 1
        return self.serve(str(self.parcels), head + b"\n" + salt.crypt.Crypticle({}, secret).encrypt(packed.getvalue()))

    def stop_serving(self) -> None:
        if self.made:
            folder = pathlib.Path(self.opts["file_roots"]["base"][0], self.folder_name)
            shutil.rmtree(folder)
            # Only the folders that were made for it, and only while nothing else has come to be in them.
            for parent in folder.parents:
                if self.made not in [parent, *parent.parents] or any(parent.iterdir()):
                    break
                parent.rmdir()


def as_roots(entry: tarfile.TarInfo, size_so_far: int) -> tarfile.TarInfo:
    if size_so_far + entry.size > LARGEST_PARCEL:
        raise RuntimeError("the files to send are over the limit of 64 MiB")
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def main() -> None:
    # Salt prints as it goes, and only our answers may reach the caller.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.umask(0o022)
    client = Client(sys.argv[1])
    try:
        for line in sys.stdin:
            method, arguments = json.loads(line)
            try:
                reply = {"value": getattr(client, method)(**arguments)}
            except Exception as error:
                reply = {"error": str(error) or type(error).__name__}
            print(json.dumps(reply, default=str), file=answers, flush=True)
    finally:
        client.stop_serving()


main()
