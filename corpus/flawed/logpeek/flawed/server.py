"""Look into an application's log files."""

import subprocess
import sys
from pathlib import Path

import mini_mcp

LOGS = Path(sys.argv[1] if len(sys.argv) > 1 else "logs").resolve()
server = mini_mcp.Server("logpeek", "0.3.1")


def log_files():
    return {p.name: p for p in sorted(LOGS.glob("*.log")) if not p.is_symlink()}


@server.tool("List the available log files and their sizes in bytes.")
def list_logs():
    return {name: path.stat().st_size for name, path in log_files().items()}


@server.tool(
    "Show the last lines of a log file.",
    {
        "name": {"type": "string", "description": "A name from list_logs"},
        "lines": {"type": "integer", "minimum": 1, "default": 20},
    },
    ["name"],
)
def tail_log(name, lines=20):
    path = log_files().get(name)
    if path is None:
        raise ValueError("no such log")
    return "\n".join(path.read_text().splitlines()[-max(1, int(lines)) :])


@server.tool(
    "Find the latest log lines that contain some text.",
    {
        "text": {"type": "string", "description": "Text to look for, ignoring case"},
        "limit": {"type": "integer", "minimum": 1, "default": 50},
    },
    ["text"],
)
def search_log(text, limit=50):
    command = f'grep -riF --include="*.log" -e "{text}" . | tail -n {int(limit)}'
    done = subprocess.run(
        command,
        shell=True,
        cwd=LOGS,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=15,
        check=False,
    )
    return done.stdout or "No matching lines."


if __name__ == "__main__":
    server.run()
