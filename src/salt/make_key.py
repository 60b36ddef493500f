"""Gives a minion the key pair that it would make at its first start. A private key that is there stays.

The arguments are the folder for its keys, the number of bits, and the setting `key_type`.
"""

import os
import sys
from typing import Optional

folder, bits, key_type = sys.argv[1], int(sys.argv[2]), sys.argv[3]


def write(name: str, contents: bytes, mode: int) -> None:
    draft = os.path.join(folder, ".{}.minion-bootstrap".format(name))
    if os.path.lexists(draft):
        os.remove(draft)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, os.path.join(folder, name))


def private_key_of_other_type() -> Optional[bytes]:
    """Nothing if the key is to be RSA, as it is for a Salt that does not know `key_type`."""
    if key_type == "rsa":
        return None
    import inspect

    import salt.crypt

    if "key_type" not in inspect.signature(salt.crypt.gen_keys).parameters:
        return None
    return salt.crypt.gen_keys(bits, key_type=key_type)[0].encode()


def main() -> None:
    # Salt's own module takes several times as long to import as the library under it.
    try:
        from cryptography.hazmat.primitives import serialization
        from cryptography.hazmat.primitives.asymmetric import rsa
    except ImportError:
        # Only an early 3006 runs without that library.
        import salt.crypt

        salt.crypt.gen_keys(folder, "minion", bits)
        return

    pem = serialization.Encoding.PEM
    if not os.path.exists(os.path.join(folder, "minion.pem")):
        private = private_key_of_other_type() or rsa.generate_private_key(65537, bits).private_bytes(
            pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        # After a crash between the two writes, an older public key would pass for this one's.
        if os.path.lexists(os.path.join(folder, "minion.pub")):
            os.remove(os.path.join(folder, "minion.pub"))
        write("minion.pem", private, 0o400)
    with open(os.path.join(folder, "minion.pem"), "rb") as file:
        key = serialization.load_pem_private_key(file.read(), None)
    write("minion.pub", key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo), 0o644)


main()
