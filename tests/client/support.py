import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from frisk_client import list_remote, list_stdio
from frisk_client.origin import Origin
from frisk_client.transport import Deadline

FIXTURES = Path(__file__).parents[1] / "fixtures"
AWKWARD = [sys.executable, "-S", str(FIXTURES / "awkward_server.py")]
SDK = [sys.executable, str(FIXTURES / "sdk_server.py")]
TRANSPORTS = ["stdio", "json", "stream", "sse"]
_FLAGS = {"json": ["--http"], "stream": ["--http", "stream"], "sse": ["--sse"]}


class Spawner:
    """A `spawn` that remembers its processes."""

    def __init__(self, *argv):
        self.argv = argv
        self.processes = []

    def __call__(self):
        pipe = subprocess.PIPE
        self.processes.append(subprocess.Popen(self.argv, stdin=pipe, stdout=pipe, stderr=pipe))
        return self.processes[-1]


@contextmanager
def serving(*argv):
    """Run a loopback server, and yield the URL that it prints."""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def listed(*modes, via="stdio", timeout=30):
    if via != "stdio":
        with serving(*AWKWARD, *_FLAGS[via], *modes) as url:
            return list_remote(Origin(url, {}), timeout=timeout)
    spawn = Spawner(*AWKWARD, *modes)
    listing = list_stdio(spawn, Deadline(timeout))
    assert all(process.returncode is not None for process in spawn.processes)
    return listing


def names(entries):
    return [entry["name"] for entry in entries]


def problems(listing):
    return [(c.check, c.status) for c in listing.inventory.coverage if c.status != "ran"]


def failure(listing, check):
    """Return the reason of the listing's only failure, which must be in this check."""
    (entry,) = [c for c in listing.inventory.coverage if c.status == "failed"]
    assert entry.check == check, entry
    return entry.reason
