"""Read a batch's results, and hold a worker at a known point."""

import contextlib
import json
import queue
import socket
import sys
import threading
import time
from urllib.parse import urlsplit

import psutil

from tests.cli.conftest import PATIENCE
from tests.cli.servers import FIXTURES
from tests.client.support import serving

RESULTS = "frisk-results.jsonl"


def records(path):
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    by_id = {line["id"]: line for line in lines}
    assert len(by_id) == len(lines)
    return by_id


def results(frisk):
    return records(frisk.folder / RESULTS)


def verdicts(frisk):
    return {id: record["verdict"] for id, record in results(frisk).items()}


def reasons(record, status="failed"):
    return " ".join(c["reason"] for c in record["report"]["coverage"] if c["status"] == status)


def write_list(frisk, *lines):
    text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    (frisk.folder / "list.txt").write_text(text, encoding="utf-8")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def http_server(*modes):
    return serving(sys.executable, FIXTURES / "awkward_server.py", "--http", *modes)


class Gate:
    """Stands before a loopback server, and keeps callers waiting until it is opened."""

    def __init__(self, url):
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}", f":{self._listener.getsockname()[1]}")
        self._arrivals = queue.SimpleQueue()
        self._open = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def caller(self, parent):
        """Wait for the next caller, and return that descendant of `parent`."""
        port = self._arrivals.get(timeout=PATIENCE)
        for process in psutil.Process(parent).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if any(link.laddr.port == port for link in process.net_connections("tcp")):
                    return process
        raise AssertionError("the caller has left")

    def open(self):
        self._open.set()

    def close(self):
        self._open.set()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, (_, port) = self._listener.accept()
                self._arrivals.put(port)
                threading.Thread(target=self._pass_on, args=(near,), daemon=True).start()

    def _pass_on(self, near):
        self._open.wait()
        with contextlib.suppress(OSError), near, socket.socket() as far:
            far.connect(("127.0.0.1", self._port))
            threading.Thread(target=_copy, args=(near, far), daemon=True).start()
            _copy(far, near)


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
