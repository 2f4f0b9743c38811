"""A project that holds the files which the manual's shell examples name."""

import json
import os
import subprocess
import sys
from pathlib import Path

from frisk_core import render, scan

SEARCH = {
    "name": "search",
    "description": "Searches the notes for a word.",
    "inputSchema": {
        "type": "object",
        "properties": {"word": {"type": "string", "description": "The word to find."}},
        "required": ["word"],
    },
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1.2.3"},
    },
    "ping": {},
    "tools/list": {"tools": [SEARCH]},
    "tools/call": {"content": [{"type": "text", "text": "No note has that word."}]},
}
SERVER = f"""
import json
import sys

RESULTS = {RESULTS!r}

for line in sys.stdin:
    request = json.loads(line)
    method, name = request.get("method"), request.get("params", {{}}).get("name", "search")
    if method in RESULTS and name == "search":
        answer = {{"result": RESULTS[method]}}
    else:
        answer = {{"error": {{"code": -32601, "message": "Not found"}}}}
    if "id" in request:
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **answer}}), flush=True)
"""
REWORDED = {**SEARCH, "description": "Searches all of the notes for a word."}
FILES = {
    "project/server.py": SERVER,
    "project/tools.json": json.dumps({"tools": [SEARCH]}),
    "project/listings/notes.json": json.dumps({"tools": [SEARCH]}),
    "project/tides/SKILL.md": "---\nname: tides\ndescription: Shows tides.\n---\nLook one up.\n",
    "project/servers.txt": "tools.json\n",
    "project/packages.txt": "tools.json\n",
    "project/before.json": render(scan([SEARCH]), "json"),
    "project/after.json": render(scan([REWORDED]), "json"),
    "project/.mcp.json": '{"mcpServers": {"notes": {"command": "python", "args": ["server.py"]}}}',
    "home/.codex/config.toml": '[mcp_servers.notes]\ncommand = "python"\nargs = ["server.py"]\n',
}


class Workspace:
    """It has a home of its own, so no example meets the user's configs, keys or history."""

    def __init__(self, root):
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        self.folder = root / "project"
        self.env = {
            "HOME": str(root / "home"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONUTF8": "1",
        }

    def run(self, line):
        return subprocess.run(
            ["sh", "-c", line],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=240,
            check=False,
        )
