"""The lab's one server: files, Artifactory's storage API and git, over HTTP and HTTPS, with faults on request."""

import base64
import collections
import functools
import gzip
import hashlib
import http.server
import json
import os
import ssl
import subprocess
import sys
import threading
import time
import urllib.parse
from pathlib import Path
from typing import BinaryIO

LAB = Path(sys.argv[1])
HERE = Path(__file__).parent
LOGIN = "Basic " + base64.b64encode(b"lab:s3cret").decode()
DOWNLOADS = (".deb", ".rpm", ".tar.xz", ".exe", ".zip")
FAULTS = {"redirect", "login", "plain", "flaky", "broken", "silent", "slow"}
FAULTS |= {"cut", "cut-once", "stall", "stall-once", "tampered"}
# Where the vendor keeps the files themselves. Its addresses need no login, and it refuses a request that brings one.
SECOND_HOST = "downloads.mirror"
SLOW_BYTES_PER_SECOND = 50e6 / 8
CHUNK = 64 * 1024

attempts: collections.Counter[tuple[str, str]] = collections.Counter()
link_free_at: dict[str, float] = {}
link_lock = threading.Lock()


@functools.cache
def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def wait_for_link(client: str, size: int) -> None:
    """All of a client's connections share one slow link."""
    with link_lock:
        # The grace keeps a late wake-up from lowering the rate.
        begin = max(link_free_at.get(client, 0), time.monotonic() - 0.02)
        end = link_free_at[client] = begin + size / SLOW_BYTES_PER_SECOND
    time.sleep(max(0, end - time.monotonic()))


class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def client(self) -> str:
        return self.client_address[0]

    @property
    def scheme(self) -> str:
        return "https" if isinstance(self.connection, ssl.SSLSocket) else "http"

    @property
    def record(self) -> Path:
        return LAB / "hosts" / self.client

    def find(self, path: str) -> list[Path]:
        """The path in every www folder that has it. A host sees what its own checkout built."""
        own = self.record / "checkout"
        checkouts = [own] if own.exists() else sorted(LAB.glob("checkouts/*"), key=os.path.getmtime, reverse=True)
        steps = [step for checkout in checkouts for step in checkout.iterdir()] + [LAB / "debian"]
        return [item for step in steps if (item := step / "www" / path).exists()]

    def translate_path(self, path: str) -> str:
        return str(self.item)

    def do_GET(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        parts = [part for part in urllib.parse.unquote(url.path).split("/") if part not in ("", "..")]
        standing = self.record / "faults"
        self.faults = set(standing.read_text().split()) if standing.exists() else set()
        while parts and parts[0] in FAULTS:
            self.faults.add(parts.pop(0))
        path = "/".join(parts)
        address = f"{self.headers['Host']}{url.path}"
        attempts[self.client, address] += 1
        self.attempt = attempts[self.client, address]

        is_second_hop = self.headers["Host"] == SECOND_HOST
        redirects = path.endswith(DOWNLOADS) and ("redirect" in self.faults or path.startswith("artifactory/"))

        if "silent" in self.faults:
            self.log_request(0)
            self.hang()
        elif is_second_hop and self.headers["Authorization"]:
            self.answer(400, b"A login was sent to another host.\n", {})
        elif "login" in self.faults and not is_second_hop and self.headers["Authorization"] != LOGIN:
            self.answer(401, b"", {"WWW-Authenticate": 'Basic realm="lab"'})
        elif "broken" in self.faults or ("flaky" in self.faults and self.attempt <= 2):
            self.answer(503, b"Try again later.\n", {})
        elif "plain" in self.faults and "/api/" in path:
            self.send_error(404)
        elif "/api/storage/" in path:
            self.describe(self.find(path.replace("/api/storage", "", 1)))
        elif redirects and not is_second_hop:
            self.answer(302, b"", {"Location": f"{self.scheme}://{SECOND_HOST}{url.path}"})
        elif path.endswith((".git/info/refs", ".git/git-upload-pack")):
            self.upload_pack(self.find(path.rpartition(".git/")[0] + ".git"))
        elif found := self.find(path):
            self.item = found[0]
            (super().do_HEAD if self.command == "HEAD" else super().do_GET)()
        else:
            self.send_error(404)

    do_HEAD = do_POST = do_GET

    def answer(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def hang(self) -> None:
        """Says nothing more until the client gives up."""
        self.close_connection = True
        self.rfile.read()

    def describe(self, found: list[Path]) -> None:
        if not found:
            return self.send_error(404)
        if found[0].is_dir():
            children = {child.name: child.is_dir() for folder in found for child in folder.iterdir()}
            facts = {"children": [{"uri": f"/{name}", "folder": folder} for name, folder in children.items()]}
        else:
            facts = {"size": str(found[0].stat().st_size), "checksums": {"sha256": sha256(found[0].resolve())}}
        self.answer(200, json.dumps(facts).encode(), {"Content-Type": "application/json"})

    def upload_pack(self, found: list[Path]) -> None:
        """Git's smart protocol, which shallow clones need."""
        if not found:
            return self.send_error(404)
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Content-Encoding"] == "gzip":
            request = gzip.decompress(request)
        command = ["git", "-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc", str(found[0])]
        kind, greeting = "result", b""
        if self.command == "GET":
            command.insert(-1, "--advertise-refs")
            kind, greeting = "advertisement", b"001e# service=git-upload-pack\n0000"
        env = {"PATH": os.defpath, "GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}
        reply = subprocess.run(command, input=request, stdout=subprocess.PIPE, env=env, check=False).stdout
        self.answer(200, greeting + reply, {"Content-Type": f"application/x-git-upload-pack-{kind}"})

    def suffers(self, fault: str) -> bool:
        wanted = fault in self.faults or (f"{fault}-once" in self.faults and self.attempt == 1)
        return wanted and self.item.name.endswith(DOWNLOADS)

    def copyfile(self, source: BinaryIO, outputfile: BinaryIO) -> None:
        if not self.faults:
            return super().copyfile(source, outputfile)
        body = bytearray(source.read())
        middle = len(body) // 2
        if self.suffers("tampered"):
            body[middle] ^= 1
        if self.suffers("cut") or self.suffers("stall"):
            del body[middle:]
            self.close_connection = True
        for start in range(0, len(body), CHUNK):
            chunk = body[start : start + CHUNK]
            if "slow" in self.faults:
                wait_for_link(self.client, len(chunk))
            outputfile.write(chunk)
        if self.suffers("stall"):
            self.hang()

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        self.record.mkdir(exist_ok=True)
        with (self.record / "requests").open("a") as log:
            print(int(code), f"{self.scheme}://{self.headers['Host']}{self.path}", file=log)

    def log_error(self, *_: object) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def certified(name: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(HERE / f"{name}.crt", HERE / f"{name}.key")
    return context


def choose_certificate(connection: ssl.SSLSocket, name: str | None, _: ssl.SSLContext) -> None:
    if name == "untrusted-mirror":
        connection.context = certified(name)


tls = certified("mirror")
tls.sni_callback = choose_certificate
http_server, https_server = Server(("", 80), Handler), Server(("", 443), Handler)
https_server.socket = tls.wrap_socket(https_server.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=https_server.serve_forever, daemon=True).start()
http_server.serve_forever()
