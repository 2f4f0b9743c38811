"""Runs the client in a real sandbox with a sinkhole. As a script, it does so for another user."""

import json
import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from frisk_core.model import Seen
from frisk_sandbox import backends
from frisk_sandbox.planner import build_plan
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.sinkhole import Sinkhole

CLIENT = Path(__file__).with_name("client.py")


@dataclass
class Run:
    said: dict
    seen: tuple
    coverage: tuple
    exceeded: bool

    def to(self, host):
        """Everything that went to a host, except the look-up of its name."""
        requests = (seen for seen in self.seen if seen.kind is Seen.REQUEST)
        return [seen for seen in requests if seen.subject == host and seen.detail != "dns"]

    def gaps(self, status):
        return " ".join(entry.reason for entry in self.coverage if entry.status == status)


def plan_for(backend, home, deeds, env=None):
    argv = [sys.executable, "-S", str(CLIENT), *deeds]
    env = {k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"} | (env or {})
    env["PATH"] = os.environ["PATH"]
    return build_plan(argv, backend=backend, home=home, env=env, cwd=home, local=False)


def run(name, *starts, env=None):
    """Each of `starts` is a new sandbox, given as its deeds with spaces between."""
    backend, said = backends.choose(name), {}
    with scratch_folder() as home, Sinkhole() as sinkhole:
        for deeds in starts:
            plan = sinkhole.prepare(plan_for(backend, home, deeds.split(), env))
            with backend.spawn(plan) as process:
                try:
                    out, errors = process.communicate(timeout=120)
                finally:
                    process.kill()
            assert out, errors.decode()
            said |= json.loads(out)
    return Run(said, sinkhole.observations(), sinkhole.coverage(), sinkhole.exceeded)


if __name__ == "__main__":
    pickle.dump(vars(run(*sys.argv[1:])), sys.stdout.buffer)
