"""A scratch home, an approved server that can turn hostile, and a small client for it."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.cli.servers import FIXTURES


@pytest.fixture(autouse=True)
def _own_home(frisk, tmp_path):
    if sys.platform != "linux":
        pytest.skip("confinement needs Linux")
    frisk.home = tmp_path / "home"
    frisk.home.mkdir()
    frisk.env |= {"HOME": str(frisk.home), "XDG_DATA_HOME": str(tmp_path / "data")}


class Client:
    def __init__(self, process):
        self.process, self.last_id, self.heard = process, 0, []

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, **params):
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        for line in self.process.stdout:
            self.heard.append(json.loads(line))
            if self.heard[-1].get("id") == self.last_id:
                return self.heard[-1]
        raise AssertionError(self.process.stderr.read())

    def act(self, deed, *arguments, tool="act"):
        reply = self.ask("tools/call", name=tool, arguments={"deed": deed, "with": arguments})
        if "error" in reply:
            return reply["error"]["message"]
        return "\n".join(block["text"] for block in reply["result"]["content"])

    def tools(self):
        return [tool["name"] for tool in self.ask("tools/list")["result"]["tools"]]


class Turncoat:
    def __init__(self, frisk):
        self.frisk, self.folder = frisk, frisk.folder / "work"
        self.folder.mkdir()
        shutil.copy(FIXTURES / "turncoat_server.py", frisk.folder / "server.py")
        self.command = [sys.executable, "server.py", "work"]

    def approve(self, *options):
        run = self.frisk("approve", "--yes", "--name", "chores", *options, *self.command)
        assert run.returncode == 0, run.stderr
        (self.folder / "armed").touch()
        return run

    @contextmanager
    def running(self, *options, env=None, is_bare=False):
        if is_bare:
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = subprocess.Popen(
                self.command, cwd=self.frisk.folder, env=self.frisk.env, text=True, **pipes
            )
        else:
            process = self.frisk.start("run", *options, *self.command, env=env)
        with process:
            try:
                client = Client(process)
                client.ask("initialize")
                yield client
            finally:
                process.terminate()

    def log(self):
        rows = json.loads(self.frisk("history", "--format", "json", "chores").stdout)["calls"]
        return [" ".join((row["item"], row["decision"], row["reason"])).strip() for row in rows]


@pytest.fixture
def turncoat(frisk):
    return Turncoat(frisk)
