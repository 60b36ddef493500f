"""A Salt engine that accepts the key of a minion which proves that it holds a join token.

minion-bootstrap puts this file in place with `token create`, and removes it with `uninstall`.
A proof arrives as the name of an autosign grain. It is an HMAC of one id and one key, and it works once.
"""

import fcntl
import fnmatch
import hashlib
import hmac
import json
import logging
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any, Dict, Optional

import salt.crypt
import salt.utils.event
import salt.utils.verify

__opts__: Dict[str, Any]

FORMAT = 1
PROOF = re.compile(r"minion-bootstrap-proof-1:([0-9a-f]{8}):([0-9a-f]{64})")

log = logging.getLogger(__name__)


class Refusal(Exception):
    """Its text says why a proof admits no one."""


def start(folder: str) -> None:
    with salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=True) as bus:
        while not bus.connect_pub(timeout=1):
            time.sleep(0.1)
        # The lock keeps a second engine from counting, and tells `token create` that this one is listening.
        with open(Path(folder, "engine.lock"), "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            while True:
                sign_in = bus.get_event(wait=60, tag="salt/auth")
                try:
                    if sign_in and consider(Path(folder), sign_in):
                        event = {"result": True, "act": "accepted", "id": sign_in["id"], "pub": sign_in["pub"]}
                        bus.fire_event(event, "salt/key")
                except Refusal as refusal:
                    log.warning("Join token: %.300r is not admitted: %s", sign_in["id"], refusal)
                except Exception:
                    log.exception("Join token: could not handle a sign-in")


def consider(folder: Path, sign_in: Dict[str, Any]) -> bool:
    """Returns whether the key was accepted."""
    minion, key, grains = sign_in.get("id"), sign_in.get("pub"), sign_in.get("autosign_grains")
    if not (isinstance(minion, str) and isinstance(key, str) and isinstance(grains, dict)):
        return False
    proof = next(filter(None, (PROOF.fullmatch(name) for name in grains if isinstance(name, str))), None)
    if not proof or not is_file_name(minion):
        return False
    name, given_mac = proof.groups()
    key = salt.crypt.clean_key(key)
    token = read_token(folder / "tokens" / f"{name}.json")
    is_proved = token is not None and hmac.compare_digest(mac(token["secret"], name, minion, key), given_mac)
    joins = folder / "joins" / name
    identity = hashlib.sha256(framed(minion, key)).hexdigest()
    used, unneeded = joins / f"{identity}.json", joins / f"{identity}.unneeded"
    record = json.dumps({"format": FORMAT, "id": minion, "time": int(time.time())}) + "\n"

    accepted_key = filed_key("minions", minion)
    if accepted_key == key:
        # It got in by other means. Its proof takes none of the token's uses, but must not undo a later `salt-key -d`.
        if is_proved and not used.exists() and not unneeded.exists():
            write(unneeded, record)
        return False
    if sign_in.get("act") not in ("pend", "denied"):
        return False
    if not token:
        raise Refusal(f"token {name} is revoked, or is not this master's")
    if not is_proved:
        raise Refusal(f"its proof of token {name} is not for this id and key")
    if used.exists() or unneeded.exists():
        raise Refusal(f"it has joined before, and was removed; token {name} does not admit it again")
    if time.time() >= token["expires"]:
        raise Refusal(f"token {name} has expired")
    if token["id"] is not None and not fnmatch.fnmatchcase(minion, token["id"]):
        raise Refusal(f"token {name} is for {token['id']}")
    if token["uses"] is not None and len(list(joins.glob("*.json"))) >= token["uses"]:
        raise Refusal(f"token {name} is spent")
    if filed_key("minions_rejected", minion) is not None:
        raise Refusal("a key with this id has been rejected")
    if accepted_key is not None and not token["replace"]:
        raise Refusal(f"another key is accepted for this id, and token {name} was made without --replace")
    salt.crypt.PublicKey.from_str(key)

    write(used, record)
    accept(minion, key, replacing=accepted_key is not None)
    log.info("Join token: %r is admitted by token %s", minion, name)
    return True


def is_file_name(minion: str) -> bool:
    is_plain = minion.isprintable() and not minion.startswith(".") and 0 < len(minion.encode()) <= 255
    return is_plain and salt.utils.verify.valid_id(__opts__, minion)


def read_token(path: Path) -> Optional[Dict[str, Any]]:
    """A revoked token has no secret, and counts as absent."""
    try:
        token = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    return token if token["format"] == FORMAT and token["secret"] else None


def framed(*fields: str) -> bytes:
    """Each field has its length before it, so no two lists of fields give the same bytes."""
    return b"".join(len(field).to_bytes(4, "big") + field for field in map(str.encode, fields))


def mac(secret: str, name: str, minion: str, key: str) -> str:
    return hmac.new(bytes.fromhex(secret), framed(str(FORMAT), name, minion, key), hashlib.sha256).hexdigest()


def key_file(state: str, minion: str) -> Path:
    return Path(__opts__["pki_dir"], state, minion)


def filed_key(state: str, minion: str) -> Optional[str]:
    try:
        return salt.crypt.clean_key(key_file(state, minion).read_text(errors="replace"))
    except FileNotFoundError:
        return None


def accept(minion: str, key: str, replacing: bool) -> None:
    # Salt's own code removes the pending key first. A minion that asked just then would be pending again, for good.
    write(key_file("minions", minion), key)
    key_file("minions_pre", minion).unlink(missing_ok=True)
    if filed_key("minions_denied", minion) == key:
        key_file("minions_denied", minion).unlink(missing_ok=True)
    # As after `salt-key -d`, the host that had the old key must stop receiving jobs.
    if replacing and __opts__["rotate_aes_key"]:
        salt.crypt.dropfile(__opts__["cachedir"], __opts__["user"], __opts__["id"])


def write(path: Path, text: str) -> None:
    """The file is whole, and on the disk, when this returns."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    handle, draft = tempfile.mkstemp(prefix=".", dir=path.parent)
    with open(handle, "wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)
    for folder in (path.parent, path.parent.parent):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
