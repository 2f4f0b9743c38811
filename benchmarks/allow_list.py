"""Measure the CPU time of `frisk verify --no-run` on a config of 50 approved servers.

    .venv/bin/python benchmarks/allow_list.py [ROUNDS]

The servers are packages, URLs and local scripts, each with variables or headers. Exits 1 if the
whole command, from Python's start, takes half a second or more.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from frisk_core import Lock, parse
from frisk_mcp import configs, evidence

SERVERS, TOOLS, WANTED = 50, 10, 0.5
FRISK = Path(sys.executable).with_name("frisk")


def entry(number):
    # One entry in five has a value that frisk hides, which costs a slow digest.
    team = f"b7x41kq{number}" if number % 5 == 0 else "blue"
    if number % 3 == 0:
        headers = {"Authorization": "Bearer ${TOKEN}", "X-Team": team}
        return {"type": "http", "url": f"https://mcp{number}.example.test/mcp", "headers": headers}
    env = {"API_KEY": "${API_KEY}", "LOG_LEVEL": "info", "TEAM": team}
    if number % 3 == 1:
        return {"command": "npx", "args": ["-y", f"@team/kit{number}@1.0.0", "."], "env": env}
    Path(f"server{number}.js").write_text("require('./shared');\n" + "// A line of code.\n" * 300)
    return {"command": "node", "args": [f"server{number}.js"], "env": env}


def listing(number):
    schema = {"type": "object", "properties": {"id": {"type": "string", "description": "Its id."}}}
    about = "Returns one record, with its title, its owner and the day on which it last changed."
    names = (f"get_record_{number}_{tool}" for tool in range(TOOLS))
    return parse([{"name": name, "description": about, "inputSchema": schema} for name in names])


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([FRISK, *arguments], check=True, stdout=subprocess.DEVNULL, env=env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 9
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("shared.js").write_text("// A line of code.\n" * 1000)
        servers = {f"server-{number}": entry(number) for number in range(SERVERS)}
        Path("mcp.json").write_text(json.dumps({"mcpServers": servers}, indent=2))
        lock = Lock()
        for number, one in enumerate(configs.load(Path("mcp.json"))):
            target = evidence.from_launch(one.launch, one.name).target
            lock = lock.with_server(one.name, listing(number), target)
        Path("frisk.lock").write_text(lock.dumps())
        commands = (("verify", "--no-run", "--config", "mcp.json"), ("--version",))
        times = [[cpu_seconds(*command) for command in commands] for _ in range(rounds + 1)][1:]
    verify, start = map(statistics.median, zip(*times, strict=True))
    print(f"{SERVERS} servers with {TOOLS} tools each, rounds: {rounds}")
    print(f"verify --no-run: {verify:.2f} s of CPU (under {WANTED} is wanted)")
    print(f"that is {verify / start:.1f} times `frisk --version`")
    return int(verify >= WANTED)


if __name__ == "__main__":
    sys.exit(main())
