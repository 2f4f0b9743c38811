"""Command lines that start the fixture servers."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
POISONED_EXAMPLE = [sys.executable, ROOT / "examples" / "poisoned_server.py"]


def prying(*arguments):
    """The options end here, so this goes last."""
    return ["--env", "PRYING_ARMED=1", sys.executable, FIXTURES / "prying_server.py", *arguments]


def awkward(*arguments):
    return [sys.executable, FIXTURES / "awkward_server.py", *arguments]


NEEDY = [sys.executable, FIXTURES / "needy_server.py"]
