"""make-keys.py FOLDER COUNT: fills a folder for -k. The keys are all the same, which costs the program no less."""

import sys
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

folder = Path(sys.argv[1])
key = rsa.generate_private_key(65537, 2048).public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
folder.mkdir(exist_ok=True)
for number in range(int(sys.argv[2])):
    (folder / f"web{number}").write_bytes(key)
