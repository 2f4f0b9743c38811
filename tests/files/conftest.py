"""Run frisk in this process, in a copy of the stored samples."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from frisk_cli import main
from frisk_core import FriskError

STORED = Path(__file__).with_name("stored")


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)

    @property
    def said(self):
        return " ".join(f"{self.out} {self.err}".split())


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "Mes entrées (copy 2)"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("FRISK_HISTORY_KEY", "sample-key-of-no-value")

    def run(line, *more):
        try:
            with main.frisk.make_context("frisk", [*line.split(), *map(str, more)]) as context:
                code, error = main.frisk.invoke(context) or 0, ""
        except FriskError as refusal:
            code, error = 3, str(refusal)
        out, err = capfd.readouterr()
        return Run(code, out, err + error)

    return run
