"""Run the installed `frisk` command as a user would, in an empty working folder."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from frisk_cli import main
from tests.cli.fork_server import ForkServer
from tests.cli.listings import CLEAN, POISONED
from tests.core.schemas import validator

COMMAND = Path(sys.executable).with_name("frisk")
PATIENCE = 240
FORKS = ForkServer()
# Without bytecode, each of some hundred runs would compile frisk again.
NOT_INHERITED = ("FRISK_", "NO_COLOR", "PYTHONDONTWRITEBYTECODE")


class Frisk:
    def __init__(self, root):
        self.folder = root / "project"
        self.scratch = root / "tmp"
        self.folder.mkdir()
        self.scratch.mkdir()
        self.lock = self.folder / "frisk.lock"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self.env = {**inherited, "TMPDIR": str(self.scratch), "PYTHONUTF8": "1"}

    def start(self, *arguments, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            env={**self.env, **(env or {})},
            **{"cwd": self.folder, "encoding": "utf-8", **pipes, **options},
        )

    def __call__(self, *arguments, input=None, **options):
        """A run with special variables or streams gets a new Python, and the others a fork."""
        if not options and FORKS.busy.acquire(blocking=False):
            try:
                run = FORKS.run(arguments, self.folder, self.env, input, PATIENCE)
            finally:
                FORKS.busy.release()
        else:
            with self.start(*arguments, **options) as process:
                try:
                    stdout, stderr = process.communicate(input, timeout=PATIENCE)
                finally:
                    process.kill()
            run = subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)
        assert "Traceback" not in str(run.stderr)
        assert "internal error" not in f"{run.stdout}{run.stderr}"
        return run

    def json(self, command, *arguments, **options):
        """Run with JSON output, which must be all that standard output holds."""
        run = self(command, "--format", "json", *arguments, **options)
        run.report = json.loads(run.stdout)
        run.verdict = run.report["verdict"]
        run.rules = {finding["rule"] for finding in run.report["findings"]}
        run.items = {finding["item"] for finding in run.report["findings"]}
        run.failure = "\n".join(
            f"{entry['check']}: {entry['reason']}"
            for entry in run.report["coverage"]
            if entry["status"] == "failed"
        )
        return run

    def write(self, name, data):
        path = self.folder / name
        path.write_text(json.dumps(data), encoding="utf-8")
        return path

    def locked(self):
        return json.loads(self.lock.read_text(encoding="utf-8"))["servers"]

    def everything_written(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in files)


@pytest.fixture
def frisk(tmp_path):
    return Frisk(tmp_path)


@pytest.fixture
def listings(frisk):
    frisk.write("clean.json", CLEAN)
    frisk.write("poisoned.json", POISONED)


@pytest.fixture
def run(frisk, monkeypatch, capsys):
    """Run the command in this process, which saves importing it again for each step."""
    monkeypatch.chdir(frisk.folder)
    monkeypatch.setattr(main, "_Signals", lambda: SimpleNamespace(received=0))
    monkeypatch.setenv("FRISK_DEBUG", "1")
    monkeypatch.delenv("FRISK_AUTH_TOKEN", raising=False)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["frisk", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main.main()
        out, err = capsys.readouterr()
        assert "Traceback" not in err, err
        result = SimpleNamespace(code=ended.value.code, out=out, err=err)
        if "json" in arguments:
            result.report = json.loads(out)
            validator("report").validate(result.report)
            result.servers = {one["name"]: one for one in result.report.get("servers", [])}
        return result

    return call
