"""A client of the master's job system. Each line of input names a method of `Client`, and gets one line of JSON back.

The argument is the master's configuration file. It runs as the master's own user, in a folder of the file server that
root has made for it. What it has put there goes when the input ends.
"""

import base64
import contextlib
import hashlib
import json
import os
import pathlib
import sys
import time
from typing import Any, Dict, List, Optional, Set, Tuple

import salt.client
import salt.config
import salt.crypt
import salt.exceptions
import salt.utils.minions

# Long enough for a master to restart.
PUBLISH_SECONDS = 120


class Client:
    def __init__(self, config: str) -> None:
        self.opts = salt.config.client_config(config)
        self.salt = salt.client.LocalClient(mopts=self.opts)
        self.folder: Optional[pathlib.Path] = None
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

    def choose_folder(self, name: str) -> str:
        roots = self.opts["file_roots"].get("base")
        if not roots or "roots" not in self.opts["fileserver_backend"]:
            raise RuntimeError("the program is served from `file_roots`, so that needs `base` and the backend `roots`")
        self.folder = pathlib.Path(roots[0], name)
        return str(self.folder)

    def serve(self, name: str, contents: bytes) -> str:
        assert self.folder
        (self.folder / name).write_bytes(contents)
        return "salt://{}/{}?saltenv=base".format(self.folder.name, name)

    def serve_program(self, name: str, contents: str) -> str:
        return self.serve(name, base64.b64decode(contents))

    def serve_parcel(self, minions: List[str], contents: str) -> str:
        """A line of JSON with the parcel's key, once for each minion, and then the encrypted contents."""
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
        encrypted = salt.crypt.Crypticle({}, secret).encrypt(base64.b64decode(contents))
        return self.serve(str(self.parcels), head + b"\n" + encrypted)

    def stop_serving(self) -> None:
        if self.folder:
            for file in self.folder.iterdir():
                file.unlink()
            # Root removes it otherwise, in this rollout or the next.
            with contextlib.suppress(PermissionError):
                self.folder.rmdir()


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
