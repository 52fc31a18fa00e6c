"""What can stand between a browser and a studio: a connection that fails, and nginx."""

import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.processes import ROOT, eventually

PUBLIC_NAME = "wayline.example.com"


class FlakyProxy:
    """While it is cut, what is sent vanishes, and neither end is told. Connections of that time never recover.

    `delay` is the seconds for which it holds each piece of data, in either direction.
    """

    def __init__(self, port, delay=0):
        self.delay = delay
        self._port, self._is_cut, self._ends = port, False, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._ends.append(self._listener)
        self.restore()

    def cut(self):
        self._is_cut = True

    def restore(self):
        ends, self._ends = self._ends, []
        for end in ends:
            with end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self._is_cut = False

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                try:
                    far = socket.create_connection(("127.0.0.1", self._port))
                except ConnectionRefusedError:  # the studio is restarting
                    near.close()
                    continue
                self._ends += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                time.sleep(self.delay if len(data) < 65536 else 0)  # the rest of a large body follows at once
                if not self._is_cut:
                    sink.sendall(data)
            if not self._is_cut:
                sink.shutdown(socket.SHUT_WR)


@contextmanager
def nginx(folder, port, studio_port):
    """With the server block that the manual gives, and a certificate of its own."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (program or os.environ.get("CI")):
        pytest.skip("nginx is not installed.")
    _write_certificate(folder)
    [block] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/security.md").read_text(encoding="utf-8"), re.DOTALL)
    block = (
        block.replace("443", f"127.0.0.1:{port}").replace(":3100", f":{studio_port}").replace("/etc/ssl", str(folder))
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    settings = (
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {paths} {block} }}"
    )
    (folder / "nginx.conf").write_text(settings)
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            eventually(lambda: (folder / "pid").exists() or process.poll())
            assert process.poll() is None
            yield
        finally:
            process.kill()


def _write_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, PUBLIC_NAME)])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    (folder / "wayline.crt").write_bytes(unsigned.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "wayline.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


def ignore_connection_errors(console_errors):
    """A browser logs each connection that fails, even when the page copes."""
    console_errors.ignore("WebSocket", "net::ERR")
