"""Hands the engine a pending sign-in with a true proof. The arguments are the store, a token's file, a key and an id."""

import json
import sys
from pathlib import Path

import salt.config
import salt.crypt

store, token_file, key_file, minion = sys.argv[1:]
sys.dont_write_bytecode = True
sys.path.insert(0, f"{store}/engines")
engine = __import__("minion_bootstrap_tokens")
engine.__opts__ = salt.config.master_config("/etc/salt/master")
token, key = json.loads(Path(token_file).read_text()), salt.crypt.clean_key(Path(key_file).read_text())
proof = f"minion-bootstrap-proof-1:{token['name']}:{engine.mac(token['secret'], token['name'], minion, key)}"
print(engine.consider(Path(store), {"act": "pend", "id": minion, "pub": key, "autosign_grains": {proof: None}}))
