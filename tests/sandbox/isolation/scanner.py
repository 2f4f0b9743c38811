"""A minimal scanner, run as its own process so that a test can choose its user, or kill it."""

import json
import sys
from pathlib import Path

from frisk_sandbox.backends import choose
from frisk_sandbox.backends.landlock import Landlock
from frisk_sandbox.planner import build_plan
from frisk_sandbox.scratch import scratch_folder

job = json.loads(sys.stdin.readline())
backend = Landlock(4) if job["backend"] == "landlock-4" else choose(job["backend"])
with scratch_folder() as home:
    plan = build_plan(
        job["argv"],
        backend=backend,
        home=home,
        env=job["env"],
        cwd=Path.cwd(),
        local=True,
        package_dir=Path(job["package"]),
    )
    with backend.spawn(plan) as server:
        print((server.stdout.readline() or server.stderr.read()).decode().strip(), flush=True)
        ending = sys.stdin.readline().strip()
        if ending in ("kill", "terminate"):
            getattr(server, ending)()
        else:
            server.stdin.close()
        server.wait()
    print("ended", flush=True)
    sys.stdin.read()
