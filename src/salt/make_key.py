"""Gives a minion the key pair that it would make at its first start. A private key that is there stays.

The arguments are the folder for its keys, and the number of bits.
"""

import os
import sys

folder, bits = sys.argv[1], int(sys.argv[2])


def write(name: str, contents: bytes, mode: int) -> None:
    draft = os.path.join(folder, ".{}.minion-bootstrap".format(name))
    if os.path.lexists(draft):
        os.remove(draft)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, os.path.join(folder, name))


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
    try:
        with open(os.path.join(folder, "minion.pem"), "rb") as file:
            key = serialization.load_pem_private_key(file.read(), None)
    except FileNotFoundError:
        key = rsa.generate_private_key(65537, bits)
        # After a crash between the two writes, an older public key would pass for this one's.
        if os.path.lexists(os.path.join(folder, "minion.pub")):
            os.remove(os.path.join(folder, "minion.pub"))
        private_format = serialization.PrivateFormat.TraditionalOpenSSL
        write("minion.pem", key.private_bytes(pem, private_format, serialization.NoEncryption()), 0o400)
    write("minion.pub", key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo), 0o644)


main()
