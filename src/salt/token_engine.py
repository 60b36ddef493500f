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
import salt.utils.crypt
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
                sign_in = bus.get_event(wait=60, tag="salt/auth", auto_reconnect=True)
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
    used, begun, unneeded = (joins / f"{identity}.{ending}" for ending in ("json", "begun", "unneeded"))
    record = json.dumps({"format": FORMAT, "id": minion, "time": int(time.time())}) + "\n"
    is_new = not used.exists() and not unneeded.exists()

    accepted_key = filed_key("minions", minion)
    if accepted_key == key and not begun.exists():
        # It got in by other means, and its proof must not undo a later `salt-key -d`. That takes none of the token's
        # uses, except that a token with --replace would otherwise stay ready to hand this id to anyone.
        if token and is_proved and is_new:
            write(used if token["replace"] and token["id"] == minion else unneeded, record)
        return False
    if accepted_key != key:
        if sign_in.get("act") not in ("pend", "denied"):
            return False
        if not token:
            raise Refusal(f"token {name} is revoked, or is not this master's")
        if not is_proved:
            raise Refusal(f"its proof of token {name} is not for this id and key")
        if not is_new:
            raise Refusal(f"it has joined before, and was removed; token {name} does not admit it again")
        check_limits(token, minion, len({*joins.glob("*.json"), *joins.glob("*.begun")} - {begun}))
        if filed_key("minions_rejected", minion) is not None:
            raise Refusal("a key with this id has been rejected")
        if accepted_key is not None and not token["replace"]:
            raise Refusal(f"another key is accepted for this id, and token {name} was made without --replace")
        salt.crypt.PublicKey.from_str(key)
        # This holds the use through a crash. Unlike the final record, it lets the same minion try again.
        write(begun, record)
        try:
            write(key_file("minions", minion), key)
        finally:
            if filed_key("minions", minion) != key:
                begun.unlink()

    clear_other_keys(minion, key, was_replaced=accepted_key is not None)
    os.replace(begun, used)
    log.info("Join token: %r is admitted by token %s", minion, name)
    return True


def check_limits(token: Dict[str, Any], minion: str, uses_by_others: int) -> None:
    name = token["name"]
    if any(sign in minion for sign in "*?[,"):
        raise Refusal("Salt's commands would take its id for a pattern or a list")
    if time.time() >= token["expires"]:
        raise Refusal(f"token {name} has expired")
    if token["id"] is not None and not fnmatch.fnmatchcase(minion, token["id"]):
        raise Refusal(f"token {name} is for {token['id']}")
    if token["uses"] is not None and uses_by_others >= token["uses"]:
        raise Refusal(f"token {name} is spent")
    if token.get("master_finger") not in (None, own_fingerprint()):
        raise Refusal(f"token {name} names a key that this master no longer has")


def own_fingerprint() -> str:
    public_key = Path(__opts__["pki_dir"], __opts__["id"].removesuffix("_master") + ".pub")
    if not public_key.exists():
        public_key = public_key.with_name("master.pub")
    return salt.utils.crypt.pem_finger(str(public_key), sum_type="sha256").replace(":", "")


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


def clear_other_keys(minion: str, key: str, was_replaced: bool) -> None:
    """Salt's own code does this before it accepts a key. A minion that asked in between would be pending for good."""
    key_file("minions_pre", minion).unlink(missing_ok=True)
    if filed_key("minions_denied", minion) == key:
        key_file("minions_denied", minion).unlink(missing_ok=True)
    # As after `salt-key -d`, the host that had the old key must stop receiving jobs.
    if was_replaced and __opts__["rotate_aes_key"]:
        salt.crypt.dropfile(__opts__["cachedir"], __opts__["user"], __opts__["id"])


def write(path: Path, text: str) -> None:
    """The file is whole, and on the disk, when this returns."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    handle, draft = tempfile.mkstemp(prefix=".", dir=path.parent)
    try:
        with open(handle, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    for folder in (path.parent, path.parent.parent):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
