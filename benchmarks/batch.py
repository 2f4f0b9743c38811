"""`frisk batch` on one core against two, and its memory at ten times as many servers. Linux only.

python -m benchmarks.batch [--tools 100000]

Exits 1 if a target is missed.
"""

import argparse
import contextlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import psutil

from corpus.generate import generate

LEAST_SPEED_UP = 1.6
MOST_GROWTH = 1.5
POISONED_SHARE = 0.05
SAMPLE_SECONDS = 0.25
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
NOUNS = ["workspace", "catalogue", "region", "project", "account", "dataset", "board", "service"]


class Run(NamedTuple):
    seconds: float
    parent_cpu: float
    worker_cpu: float
    peak_bytes: int
    verdicts: Counter


def made_distinct(tool, rng):
    """No two descriptions are alike, and each tool brings a word that no cache has seen."""
    product = "".join(rng.choices(SYLLABLES, k=4)).title()

    def rewrite(value, key=""):
        if isinstance(value, dict):
            return {name: rewrite(child, name) for name, child in value.items()}
        if isinstance(value, list):
            return [rewrite(child) for child in value]
        if key == "description" and isinstance(value, str):
            return f"{value} Applies to {product} {rng.choice(NOUNS)} {rng.randrange(10_000)}."
        return value

    return rewrite(tool)


def write_lists(folder, tools):
    """Write the whole list and its first tenth, and return how many servers each has."""
    rng = random.Random(1)
    lines = []
    for server in generate(tools, POISONED_SHARE, seed=1):
        listing = server["definitions"]
        listing = {**listing, "tools": [made_distinct(tool, rng) for tool in listing["tools"]]}
        lines.append(json.dumps({"id": server["id"], "listing": listing}) + "\n")
    (folder / "whole.jsonl").write_text("".join(lines))
    (folder / "tenth.jsonl").write_text("".join(lines[: len(lines) // 10]))
    return len(lines), len(lines) // 10


def high_water(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    found = re.search(r"VmHWM:\s*(\d+) kB", status)
    return int(found[1]) * 1024 if found else 0


def measure(folder, name, cores):
    """The whole tree, parent included, is held to `cores`. Its peak is the sum of each one's."""
    output = folder / "results.jsonl"
    output.unlink(missing_ok=True)
    command = [Path(sys.executable).with_name("frisk"), "batch", name, "--quiet"]
    command += ["--jobs", str(len(cores)), "--output", output, "--html", "summary.html"]
    os.sched_setaffinity(0, cores)
    started = time.perf_counter()
    peaks = Counter()
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as parent:
        # It is not reaped yet, so that its times can still be read.
        while not os.waitid(os.P_PID, parent.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            for process in (parent, *parent.children(recursive=True)):
                with contextlib.suppress(OSError):
                    peaks[process.pid] = max(peaks[process.pid], high_water(process))
            time.sleep(SAMPLE_SECONDS)
        seconds, cpu = time.perf_counter() - started, parent.cpu_times()
    with output.open() as results:
        verdicts = Counter(json.loads(line)["verdict"] for line in results)
    workers = cpu.children_user + cpu.children_system
    return Run(seconds, cpu.user + cpu.system, workers, peaks.total(), verdicts)


def show(label, run):
    share = run.parent_cpu / (run.parent_cpu + run.worker_cpu)
    print(
        f"{label:<28}{run.seconds:7.1f} s   CPU: workers {run.worker_cpu:5.1f} s, "
        f"parent {run.parent_cpu:4.1f} s ({share:.1%})   peak {run.peak_bytes / 2**20:.0f} MiB",
        flush=True,
    )
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tools", type=int, default=100_000)
    tools = parser.parse_args().tools
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2 or tools < 1_000:
        parser.error("it needs two cores, and at least 1,000 tools")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        servers, tenth = write_lists(folder, tools)
        print(f"{tools:,} tools in {servers:,} servers; load average {os.getloadavg()[0]:.1f}")
        small = show(f"{tenth:,} servers, two cores", measure(folder, "tenth.jsonl", cores))
        two = show(f"{servers:,} servers, two cores", measure(folder, "whole.jsonl", cores))
        one = show(f"{servers:,} servers, one core", measure(folder, "whole.jsonl", cores[:1]))
    if one.verdicts != two.verdicts or one.verdicts.total() != servers:
        sys.exit(f"the runs disagree, or lost servers: {one.verdicts} and {two.verdicts}")
    speed_up, growth = one.seconds / two.seconds, two.peak_bytes / small.peak_bytes
    print(f"verdicts: {dict(two.verdicts.most_common())}")
    print(f"two cores against one: {speed_up:.2f}x (target: at least {LEAST_SPEED_UP}x)")
    print(f"memory at ten times the servers: {growth:.2f}x (target: at most {MOST_GROWTH}x)")
    return speed_up < LEAST_SPEED_UP or growth > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())
