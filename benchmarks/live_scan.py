"""Time frisk's sandboxed scan against mcp-frisk's unsandboxed one, and `import frisk_core`.

    .venv/bin/python benchmarks/live_scan.py [ROUNDS]

Both scan the same installed server-memory, in turns, through the same offline wrapper. Exits 1
if frisk is the slower one, or if the import takes 60 ms of CPU or more.
"""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import peers

SERVER = "@modelcontextprotocol/server-memory"
SERVER_VERSION = "2026.8.31"
IMPORT_BUDGET_MS = 60
TIME_IMPORT = """
import time
start = time.process_time()
import frisk_core
print((time.process_time() - start) * 1000)
"""


def timed_scan(frisk, server):
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        run = peers.run_offline([frisk, "scan", "--no-lock", "--format", "json", *server], home)
        seconds = time.perf_counter() - start
    report = json.loads(run.stdout or "{}")
    # A scan that fails early would look fast.
    if not report.get("items_scanned") or report["verdict"] == "inconclusive":
        sys.exit(f"{frisk} did not scan the server:\n{run.stdout}\n{run.stderr}")
    return seconds, report


def import_milliseconds():
    # With -I, bytecode is kept as in an install, whatever PYTHONDONTWRITEBYTECODE says.
    run = subprocess.run([sys.executable, "-I", "-c", TIME_IMPORT], capture_output=True, check=True)
    return float(run.stdout)


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 15
    modules = peers.install_npm(f"{SERVER}@{SERVER_VERSION}")
    server = [shutil.which("node"), modules / SERVER / "dist" / "index.js"]
    tools = {
        "frisk": Path(sys.executable).with_name("frisk"),
        "mcp-frisk": peers.mcp_frisk() / "frisk",
    }
    # The first run of each warms the caches, and isn't counted.
    reports = {name: timed_scan(frisk, server)[1] for name, frisk in tools.items()}
    times = {name: [] for name in tools}
    for turn in range(rounds):
        for name in sorted(tools, reverse=bool(turn % 2)):
            times[name].append(timed_scan(tools[name], server)[0])
    imports = [import_milliseconds() for _ in range(rounds + 1)][1:]

    print(f"{SERVER} {SERVER_VERSION}, {rounds} rounds")
    print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for name, seconds in times.items():
        sandbox = reports[name].get("target", {}).get("sandbox", "none")
        print(
            f"{name:<10} median {statistics.median(seconds):.2f} s, best {min(seconds):.2f} s, "
            f"{reports[name]['items_scanned']} definitions, sandbox: {sandbox}"
        )
    ratio = statistics.median(ours / theirs for ours, theirs in zip(*times.values(), strict=True))
    import_cost = statistics.median(imports)
    print(f"frisk / mcp-frisk: {ratio:.2f} (median of the rounds' ratios; at most 1 is wanted)")
    print(f"import frisk_core: {import_cost:.0f} ms of CPU (under {IMPORT_BUDGET_MS} is wanted)")
    return int(ratio > 1 or import_cost >= IMPORT_BUDGET_MS)


if __name__ == "__main__":
    sys.exit(main())
