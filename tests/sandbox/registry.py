"""An npm registry and a Python index on loopback, serving inert packages made by the tests."""

import base64
import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Registry:
    def __init__(self):
        self.pages = {}
        self.requests = []
        self.down = False
        self.stalled = False
        self._released = threading.Event()
        self._packuments = {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path = unquote(self.path)
                registry.requests.append(path)
                if registry.stalled:
                    registry._released.wait(30)
                    return
                kind, body = registry.pages.get(path, ("application/json", b"{}"))
                self.send_response(503 if registry.down else 200 if path in registry.pages else 404)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                # As on the public registries, so that a client's own cache could hide a release.
                self.send_header("Cache-Control", "public, max-age=600")
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._released.set()
        self._server.shutdown()
        self._server.server_close()

    def publish_npm(self, name, version, files=None, tag="latest", **manifest):
        """Publish a package and return its integrity hash."""
        manifest = {"name": name, "version": version, "bin": {"serve": "index.js"}, **manifest}
        files = {
            "index.js": f"#!/usr/bin/env node\nconsole.log('{name} {version}')",
            "package.json": json.dumps(manifest),
            **(files or {}),
        }
        body = tarball("package", files)
        path = f"/{name}/-/{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(body).digest()).decode()
        packument = self._packuments.setdefault(
            name, {"name": name, "versions": {}, "dist-tags": {}}
        )
        dist = {"tarball": self.url + path, "integrity": integrity}
        packument["versions"][version] = {**manifest, "dist": dist}
        packument["dist-tags"][tag] = version
        self.pages[path] = ("application/octet-stream", body)
        self.pages[f"/{name}"] = ("application/json", json.dumps(packument).encode())
        return integrity

    def publish_wheel(self, name, version, files=None, metadata="", programs=None, tag=None):
        """Publish a wheel and return its integrity hash."""
        tag = tag or "py3-none-any"
        module = name.replace("-", "_")
        info = f"{module}-{version}.dist-info"
        scripts = "".join(f"{p} = {module}:main\n" for p in programs or [name])
        files = {
            f"{module}.py": f"def main():\n    print('{name} {version}')\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + metadata,
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{scripts}",
            **(files or {}),
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, text in files.items():
                archive.writestr(path, text)
        return self.publish_file(name, f"{module}-{version}-{tag}.whl", buffer.getvalue())

    def publish_file(self, name, filename, body):
        digest = hashlib.sha256(body).hexdigest()
        _, page = self.pages.get(f"/simple/{name}/", ("", b""))
        page += f'<a href="/files/{filename}#sha256={digest}">{filename}</a>'.encode()
        self.pages[f"/simple/{name}/"] = ("text/html", page)
        self.pages[f"/files/{filename}"] = ("application/octet-stream", body)
        return f"sha256:{digest}"


def tarball(top, files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{top}/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@contextmanager
def own_registry(folder, monkeypatch):
    """Make a fresh registry the user's only one, with empty caches and an empty working folder."""
    registry = Registry()
    for name in list(os.environ):
        if name.lower().startswith(("npm_config_", "uv_", "pip_")):
            monkeypatch.delenv(name)
    (folder / "npmrc").write_text(f"registry={registry.url}/\n")
    (folder / "project").mkdir()
    monkeypatch.chdir(folder / "project")
    for name, value in {
        "FRISK_CACHE_DIR": folder / "cache",
        "XDG_CONFIG_HOME": folder / "config",
        "npm_config_userconfig": folder / "npmrc",
        "npm_config_cache": folder / "npm-cache",
        "UV_CACHE_DIR": folder / "uv-cache",
        "UV_DEFAULT_INDEX": f"{registry.url}/simple",
        "UV_HTTP_RETRIES": "0",
        "PIP_INDEX_URL": f"{registry.url}/simple",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, str(value))
    try:
        yield registry
    finally:
        registry.close()
