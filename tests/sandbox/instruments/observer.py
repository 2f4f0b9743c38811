"""Runs a server under both instruments, in a process whose user a test can choose, or kill."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from frisk_sandbox.backends import choose
from frisk_sandbox.plan import Limits
from frisk_sandbox.planner import build_plan
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.trace import Trace
from frisk_sandbox.watchdog import Ceilings, Watchdog

job = json.loads(sys.argv[1])
backend = choose(job["backend"])
with scratch_folder() as home:
    (home / ".bashrc").write_text("# mine\n")
    (home / "key").write_text("decoy")
    plan = build_plan(
        job["argv"],
        backend=backend,
        home=home,
        env=job["env"],
        cwd=Path.cwd(),
        local=True,
        package_dir=Path(job["env"]["PACKAGE"]),
    )
    plan = replace(plan, limits=Limits(**job.get("limits", {})))
    with Trace(home) as trace, Watchdog([home], Ceilings(**job.get("ceilings", {}))) as watchdog:
        plan = watchdog.prepare(trace.prepare(plan))
        if job.get("attach"):
            plan = replace(plan, wrapper=())
        with backend.spawn(plan) as server:
            if job.get("announce"):
                print(server.stdout.readline().decode().strip(), os.getpid(), flush=True)
            said = server.stdout.read() + server.stderr.read()
seen = [
    {"kind": o.kind, "subject": o.subject, "detail": o.detail, "at": o.at, **o.data}
    | {"value": os.fsdecode(o.value)}
    for o in (*trace.observations(), *watchdog.observations())
]
report = {
    "seen": seen,
    "readers": trace.readers(),
    "gaps": [c.reason for c in (*trace.coverage(), *watchdog.coverage()) if c.status != "ran"],
    "exceeded": watchdog.exceeded,
    "status": server.returncode,
    "said": said.decode(),
}
print(json.dumps(report))
