"""Install each scanner, and run it in a fresh process."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import frisk_core
from benchmarks import peers
from frisk_core import FriskError

WORKER = Path(__file__).with_name("worker.py")
VERSIONS = {
    "frisk": frisk_core.__version__,
    "mcp-frisk": peers.MCP_FRISK.partition("==")[2],
    "cisco-yara": peers.CISCO_SCANNER.partition("==")[2],
}


class Scanner(NamedTuple):
    name: str
    python: Path
    folder: Path

    def run(self, listings):
        """Scan each JSON text once. Returns `seconds` of CPU, `python` and `outcomes`."""
        argv = [self.python, "-I", WORKER, self.name, self.folder]
        lines = "".join(f"{listing}\n" for listing in listings)
        if self.name == "frisk":
            run = subprocess.run(argv, input=lines, capture_output=True, text=True, check=False)
        else:
            with tempfile.TemporaryDirectory() as home:
                run = peers.run_offline(argv, home, input=lines)
        if run.returncode:
            raise FriskError(
                f"{self.name} stopped with status {run.returncode}. If it is badly installed, "
                f"delete {peers.CACHE} and try again.\n{run.stderr}"
            )
        return json.loads(run.stdout)


def prepare(names):
    """Return the scanners, all on the same interpreter so that their times can be compared."""
    python = Path(sys.executable) if names == ["frisk"] else peers.find_python(peers.PYTHON)
    places = {
        "frisk": lambda: (python, Path(frisk_core.__file__).parent.parent),
        "mcp-frisk": lambda: (peers.mcp_frisk() / "python", peers.CACHE),
        "cisco-yara": peers.cisco_yara,
    }
    return [Scanner(name, *places[name]()) for name in names]
