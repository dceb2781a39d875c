"""A registry on loopback for npm, Python, cargo and go.

Each has `tiny`, which the sample projects start with, and `extra`, which a task adds.
"""

import base64
import hashlib
import io
import json
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distributions

from tests.toolchains.install import LINKS

PACKAGES = ("tiny", "extra")


class Registry:
    def __init__(self):
        files = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                kind, body = files.get(self.path.partition("?")[0].rstrip("/"), (None, b""))
                self.send_response(200 if kind else 404)
                self.send_header("Content-Type", kind or "text/plain")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._files, self._server = files, ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        for name in PACKAGES:
            self._npm(name)
            self._crate(name)
            self._module(name)
            self._wheel(name, "1.0.0", {f"{name}.py": "VALUE = 1\n"})
        self._serve("/cargo/config.json", {"dl": f"{self.url}/crates/{{crate}}"})
        self._repack(sys.path, "pytest", "pluggy", "iniconfig", "packaging", "pygments")
        self._repack(
            (LINKS / "common/poetry").resolve().parents[1].glob("lib/*/site-packages"), "poetry-core"
        )
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, path, body):
        if isinstance(body, dict):
            self._files[path] = "application/json", json.dumps(body).encode()
        elif isinstance(body, str):
            self._files[path] = "text/html", body.encode()
        else:
            self._files[path] = "application/octet-stream", body

    def _npm(self, name):
        manifest, path = {"name": name, "version": "1.0.0"}, f"/npm/{name}/-/{name}-1.0.0.tgz"
        data = _tar({"package/package.json": json.dumps(manifest), "package/index.js": "exports.value = 1\n"})
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        dist = {"tarball": self.url + path, "integrity": integrity, "shasum": hashlib.sha1(data).hexdigest()}
        listing = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest | {"dist": dist}}}
        self._serve(path, data)
        self._serve(f"/npm/{name}", {"name": name, "time": {"1.0.0": "2020-01-01T00:00:00.000Z"}, **listing})

    def _crate(self, name):
        manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
        top = f"{name}-1.0.0"
        data = _tar({f"{top}/Cargo.toml": manifest, f"{top}/src/lib.rs": "pub const VALUE: u8 = 1;\n"})
        entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
        self._serve(f"/crates/{name}", data)
        self._serve(
            f"/cargo/{name[:2]}/{name[2:4]}/{name}", entry | {"cksum": hashlib.sha256(data).hexdigest()}
        )

    def _module(self, name):
        module = f"example.test/{name}"
        files = {"go.mod": f"module {module}\n\ngo 1.22\n", "a.go": f"package {name}\n\nconst Value = 1\n"}
        versions = f"/go/{module}/@v"
        self._serve(f"{versions}/list", "v1.0.0\n")
        self._serve(f"{versions}/v1.0.0.info", {"Version": "v1.0.0"})
        self._serve(f"{versions}/v1.0.0.mod", files["go.mod"])
        self._serve(
            f"{versions}/v1.0.0.zip", _zip({f"{module}@v1.0.0/{p}": text for p, text in files.items()})
        )

    def _wheel(self, name, version, files, metadata=None):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = metadata or f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel = "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        files = files | {f"{stem}.dist-info/METADATA": metadata, f"{stem}.dist-info/WHEEL": wheel}
        record = f"{stem}.dist-info/RECORD"
        data = _zip(files | {record: "".join(f"{path},,\n" for path in (*files, record))})
        file = f"{stem}-py3-none-any.whl"
        self._serve(f"/wheels/{file}", data)
        link = f'<a href="/wheels/{file}#sha256={hashlib.sha256(data).hexdigest()}">{file}</a>'
        self._serve(f"/simple/{name}", f"<!DOCTYPE html><html><body>{link}</body></html>")

    def _repack(self, folders, *names):
        """Serves real packages that are installed already, less what they ask for on other systems."""
        folders = list(map(str, folders))
        for name in names:
            found = next(iter(distributions(name=name, path=folders)))
            own = (
                p for p in found.files if p.suffix != ".pyc" and not p.parts[0].endswith((".", ".dist-info"))
            )
            lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {found.version}"]
            lines += (f"Requires-Dist: {need}" for need in found.requires or () if ";" not in need)
            files = {str(path): path.read_binary() for path in own}
            if scripts := found.read_text("entry_points.txt"):
                files[f"{name}-{found.version}.dist-info/entry_points.txt"] = scripts
            self._wheel(name, found.version, files, "\n".join([*lines, ""]))


def _tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def _zip(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return packed.getvalue()
