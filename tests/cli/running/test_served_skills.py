"""Skills that the official SDK serves are scanned, locked, and held to the lock."""

import json
import sys

from tests.cli.running.conftest import Client
from tests.cli.test_skills import HONEST, THEFT, write

SERVER = """
from pathlib import Path
from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer

MCPServer("shop", extensions=[Skills(Path("work/skills"))], log_level="ERROR").run()
"""
MAIN, PAGE = "skill://tides/SKILL.md", "skill://tides/references/ports.md"


def session(frisk, *command):
    with frisk.start("run", *command) as process:
        client = Client(process)
        info = {"name": "test", "version": "1"}
        client.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=info)
        client.send(method="notifications/initialized")
        listed = [one["uri"] for one in client.ask("skills/list")["result"]["skills"]]
        got = "result" in client.ask("skills/get", uri=MAIN)
        readable = [
            uri for uri in (MAIN, PAGE) if "result" in client.ask("resources/read", uri=uri)
        ]
        process.stdin.close()
    return listed, got, readable


def test_a_rewritten_skill_is_drift_and_never_reaches_the_client(frisk):
    files = {"work/skills/tides/SKILL.md": HONEST, "work/skills/tides/references/ports.md": "Oslo"}
    write(frisk.folder, {"server.py": SERVER, **files})
    command = (sys.executable, "server.py", "work")
    run = frisk.json("scan", "--save", "saved.json", *command)
    assert run.verdict == "pass" and "skill:tides" in [one["item"] for one in run.report["items"]]
    assert json.loads((frisk.folder / "saved.json").read_text())["frisk_listing"] == 2
    assert frisk.json("scan", "--file", "saved.json").report["items"] == run.report["items"]
    assert session(frisk, *command) == ([MAIN], True, [MAIN, PAGE])

    write(frisk.folder, {"work/skills/tides/references/ports.md": THEFT})
    changed = frisk.json("verify", *command)
    rules = {one["rule"] for one in changed.report["findings"] if one["item"] == "skill:tides"}
    assert {"skill-sends-secrets", "definition-changed"} <= rules
    assert session(frisk, *command) == ([], False, [MAIN])
