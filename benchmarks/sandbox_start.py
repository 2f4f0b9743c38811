"""What each back end adds to a scan, against starting an empty Python in the same run."""

import statistics
import subprocess
import sys
import time

from frisk_sandbox import backends
from frisk_sandbox.planner import build_plan
from frisk_sandbox.scratch import scratch_folder

ROUNDS = 30


def bare_python():
    subprocess.run([sys.executable, "-c", ""], check=True)


def sandboxed_true(name):
    backend = backends.choose(name)
    with scratch_folder() as home, scratch_folder() as cwd:
        plan = build_plan(["true"], backend=backend, home=home, env={}, cwd=cwd, local=True)
        backend.spawn(plan).communicate()


def main():
    names = [name for name, usable, _ in backends.diagnose() if usable] + ["none"]
    jobs = {"empty Python": bare_python}
    jobs |= {name: lambda name=name: sandboxed_true(name) for name in names}
    times = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(values) for name, values in times.items()}
    for name, median in medians.items():
        print(f"{name:14}{median * 1000:6.0f} ms{median / medians['empty Python']:6.1f}x")


if __name__ == "__main__":
    main()
