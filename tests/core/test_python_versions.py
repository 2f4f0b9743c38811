"""Before Python 3.11.5, a group that is repeated possessively keeps part of a failed repeat.

Debian 12 has such a Python. An atomic group, as in `(?>ab)*+`, means the same and is right there.
"""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_PYTHON = Path("/usr/bin/python3")
TOKEN = (
    r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<opening>\((?:\?[:>])?)"
    r"|(?P<closing>\))(?P<possessive>(?:[*+?]|\{[\d,\0]+\})\+)?"
)


def texts_in(node):
    """Yield each string, with a NUL for each value that an f-string fills in."""
    if isinstance(node, ast.JoinedStr):
        yield node, "".join(p.value if isinstance(p, ast.Constant) else "\0" for p in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield node, node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def plain_groups_repeated(text):
    opened = []
    for token in re.finditer(TOKEN, text):
        if token["opening"]:
            opened.append(token)
        elif token["closing"]:
            opening = opened.pop() if opened else token
            if token["possessive"] and opening[0] != "(?>":
                yield opening.start()


def test_each_group_that_is_repeated_possessively_is_atomic():
    assert list(plain_groups_repeated(r"(?>a)*+[(](?:b(c))++\)*+")) == [10]
    sources = (
        ROOT.glob(f"{top}/**/*.py") for top in ("frisk_core", "adapters", "playground/bridge")
    )
    assert [
        f"{path}:{node.lineno}"
        for paths in sources
        for path in paths
        if path.name != "unicode_tables.py"
        for node, text in texts_in(ast.parse(path.read_bytes()))
        if list(plain_groups_repeated(text))
    ] == []


def test_the_system_s_python_gives_the_same_reports():
    is_new_enough = "import sys; sys.exit(sys.version_info < (3, 11))"
    if not SYSTEM_PYTHON.exists() or subprocess.call([SYSTEM_PYTHON, "-c", is_new_enough]):
        pytest.skip("this system has no Python of its own that frisk runs on")
    script = """
import json, frisk_core
for line in open("corpus/cases/batch-1.jsonl", encoding="utf-8"):
    print(json.dumps(frisk_core.scan(json.loads(line)["definitions"]).to_dict()))
"""
    ours, systems = (
        subprocess.check_output([python, "-B", "-c", script], cwd=ROOT).splitlines()
        for python in (sys.executable, SYSTEM_PYTHON)
    )
    assert len(ours) > 50
    assert systems == ours
