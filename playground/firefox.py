"""Drive the system's Firefox through Marionette, its built-in WebDriver server.

Playwright can't do it, as it needs a patched Firefox.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from frisk_core import FriskError

PROGRAMS = ("firefox-esr", "firefox")
PATIENCE_SECONDS = 120
PREFERENCES = {
    # Firefox takes a free port, and writes it to a file in the profile.
    "marionette.port": 0,
    # No name resolves and no proxy is used, so only a loopback address can be reached.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    # Downloads go to the folder that `browser.download.dir` names.
    "browser.download.folderList": 2,
}


class Firefox:
    """One session. Each message is its length, a colon and that many bytes of JSON."""

    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")
        self._receive()
        patience = {"timeouts": {"implicit": PATIENCE_SECONDS * 1000}}
        self.send("NewSession", **patience)

    def send(self, command: str, **parameters: Any) -> Any:
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise FriskError(f"Firefox refused {command}: {error['message']}")
        return result.get("value")

    def click(self, selector: str) -> None:
        self.send("ElementClick", id=self._find(selector))

    def text(self, selector: str) -> str:
        """Return the text that a visitor sees, waiting until there is such an element."""
        return str(self.send("GetElementText", id=self._find(selector)))

    def _find(self, selector: str) -> str:
        (element,) = self.send("FindElement", using="css selector", value=selector).values()
        return str(element)

    def _receive(self) -> Any:
        length = b""
        while (byte := self._stream.read(1)) != b":":
            if not byte:
                raise FriskError("Firefox closed the connection.")
            length += byte
        return json.loads(self._stream.read(int(length)))


def written(path: Path) -> bytes:
    """Wait until Firefox has put something in a file, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (path.exists() and (content := path.read_bytes())):
        if time.monotonic() > deadline:
            raise FriskError(f"Firefox did not write {path}.")
        time.sleep(0.05)
    return content


@contextlib.contextmanager
def launched(folder: Path) -> Iterator[Firefox]:
    """Run a headless Firefox. Its profile and its downloads go in `folder`."""
    program = os.environ.get("FIREFOX") or next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        raise FriskError("Firefox is not on PATH. Install it, or set FIREFOX to its path.")
    profile = folder / "profile"
    profile.mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(folder)}
    (profile / "user.js").write_text(
        "".join(f'user_pref("{key}", {json.dumps(value)});\n' for key, value in preferences.items())
    )
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", str(profile)]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}) as process:
        try:
            address = "127.0.0.1", int(written(profile / "MarionetteActivePort"))
            with socket.create_connection(address, PATIENCE_SECONDS * 2) as connection:
                yield Firefox(connection)
        finally:
            process.kill()
