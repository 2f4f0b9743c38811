"""Time one scan of a config of ten real servers against ten separate scans.

    .venv/bin/python benchmarks/team.py [ROUNDS]

Every server runs in the sandbox. A first scan, which isn't counted, fetches the packages. Exits 1
if the config takes more than 0.7 of the time of the separate scans.
"""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WANTED = 0.7
SERVERS = {
    "files": "npx -y @modelcontextprotocol/server-filesystem@2026.8.31 .",
    "everything": "npx -y @modelcontextprotocol/server-everything@2026.8.31",
    "memory": "npx -y @modelcontextprotocol/server-memory@2026.8.31",
    "thinking": "npx -y @modelcontextprotocol/server-sequential-thinking@2026.8.31",
    "github": "npx -y @modelcontextprotocol/server-github@2025.4.8",
    "playwright": "npx -y @playwright/mcp@0.0.86",
    "context7": "npx -y @upstash/context7-mcp@4.7.1",
    "git": "uvx mcp-server-git@2026.10.19",
    "time": "uvx mcp-server-time@2026.10.19",
    "fetch": "uvx mcp-server-fetch@2026.10.24",
}


def config():
    commands = {name: command.split() for name, command in SERVERS.items()}
    servers = {name: {"command": words[0], "args": words[1:]} for name, words in commands.items()}
    return json.dumps({"mcpServers": servers}, indent=2)


def timed_scans(targets, folder):
    """Return the seconds that scanning each target in turn took, and the definitions seen."""
    command = [Path(sys.executable).with_name("frisk"), "scan", "--no-lock", "--format", "json"]
    start, definitions = time.perf_counter(), 0
    for target in targets:
        run = subprocess.run(
            [*command, *target], cwd=folder, capture_output=True, text=True, check=False
        )
        report = json.loads(run.stdout or "{}")
        for server in report.get("servers", [report]):
            # A scan that fails early would look fast.
            if not server.get("items_scanned") or server["verdict"] == "inconclusive":
                sys.exit(f"frisk did not scan {' '.join(target)}:\n{run.stderr}")
            definitions += server["items_scanned"]
    return time.perf_counter() - start, definitions


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    ways = {
        "one config": [["--config", "mcp.json"]],
        "separate": [command.split() for command in SERVERS.values()],
    }
    times = {way: [] for way in ways}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mcp.json").write_text(config())
        _, definitions = timed_scans(ways["one config"], folder)
        for turn in range(rounds):
            for way in sorted(ways, reverse=bool(turn % 2)):
                seconds, seen = timed_scans(ways[way], folder)
                if seen != definitions:
                    sys.exit(f"{way}: {seen} definitions were scanned, not {definitions}")
                times[way].append(seconds)

    print(f"{len(SERVERS)} servers, {definitions} definitions, rounds: {rounds}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for way, seconds in times.items():
        print(f"{way:<10}  median {statistics.median(seconds):.1f} s")
    ratio = statistics.median(one / ten for one, ten in zip(*times.values(), strict=True))
    print(f"one config / separate: {ratio:.2f} (at most {WANTED} is wanted)")
    return int(ratio > WANTED)


if __name__ == "__main__":
    sys.exit(main())
