"""What the tests of a detonation's stage share."""

import json
import os
import sys

import pytest

PYTHON = os.path.realpath(sys._base_executable)
BACKENDS = pytest.mark.parametrize("backend", ["bwrap", "namespace"])
LINUX_ONLY = pytest.mark.skipif(sys.platform != "linux", reason="a detonation needs Linux")


def run(stage):
    with stage.spawn() as process:
        out, err = process.communicate(timeout=120)
    assert (process.returncode, err.decode()) == (0, "")
    return out.decode()


def ask(process):
    """Have a running program that answers each line with JSON answer once."""
    process.stdin.write(b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline() or process.stderr.read())


def seen(stage, kind):
    return [observation for observation in stage.observations() if observation.kind == kind]


def notes(stage, check):
    return [(entry.status, entry.reason) for entry in stage.coverage() if entry.check == check]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
