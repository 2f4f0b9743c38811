"""Measure how many flaws `frisk audit` proves, and how long the probing takes.

    python -m benchmarks.flaws [corpus] [published] [popular] [speed]

`corpus` audits each server of corpus/flawed and its mended twin. `published` audits releases with
a known flaw, and `popular` the twelve popular servers. Every server runs in the sandbox.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import frisk_mcp
from benchmarks import detonation
from benchmarks.tools_run import POPULAR
from frisk_mcp import evidence
from frisk_mcp.audits import flaws
from frisk_mcp.audits.parts import AuditOptions
from frisk_mcp.detonation import detonate
from frisk_mcp.servers import LocalServer

CORPUS = Path(__file__).resolve().parents[1] / "corpus" / "flawed"
RULES = {
    "command": ("command-injection", "code-injection"),
    "option": ("option-injection",),
    "path": ("path-escape", "link-escape"),
    "sql": ("sql-injection",),
    "request": ("request-forgery",),
}
PUBLISHED = {
    "npm:@modelcontextprotocol/server-filesystem@2025.3.28": ["."],
    "npm:@modelcontextprotocol/server-filesystem@2025.7.1": ["."],
    "npm:figma-developer-mcp@0.6.0": ["--stdio"],
    "pypi:mcp-server-sqlite==2025.4.25": [],
}


def proved(target, arguments):
    report = frisk_mcp.audit(target, arguments=arguments, advisories=False)
    if not any(one.check == "flaws" and one.status != "failed" for one in report.coverage):
        print(f"{target} was not probed: {report.failure}")
    return [one for one in report.findings if one.rule.detector == "D15" and one.severity > "LOW"]


def audit_case(folder, side):
    """Return the flaws that are proved in one side of a case, and whether the labelled one is."""
    case = json.loads((folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(folder / side, Path(scratch, folder.name))
        shutil.copy(CORPUS / f"mini_mcp{next(project.glob('server.*')).suffix}", project)
        found = proved(project, case["arguments"])
    is_proved = any(
        one.item == f"tool:{case['tool']}"
        and one.field.startswith(case["argument"])
        and one.rule.id in RULES[case["kind"]]
        for one in found
    )
    return found, is_proved


def corpus():
    folders = sorted(path.parent for path in CORPUS.glob("*/case.json"))
    hits = alarms = 0
    for folder in folders:
        is_proved, wrong = audit_case(folder, "flawed")[1], audit_case(folder, "mended")[0]
        hits, alarms = hits + is_proved, alarms + bool(wrong)
        twin = "; ".join(f"{one.item} {one.message}" for one in wrong) or "clean"
        print(f"{folder.name}: {'proved' if is_proved else 'MISSED'}; twin: {twin}", flush=True)
    print(f"Proved {hits} of {len(folders)}. Twins flagged: {alarms}.")


def show(target, arguments):
    print(target, flush=True)
    for one in proved(target, arguments):
        print(f"  {one.severity} {one.rule.id} {one.item}: {one.message}")


def published():
    for target, arguments in PUBLISHED.items():
        show(target, arguments)


def popular():
    for command in POPULAR.values():
        words = command.removeprefix("npx -y ").split()
        if words[0] == "uvx":
            show(f"pypi:{words[1].replace('@', '==')}", [])
        else:
            show(f"npm:{words[0].removeprefix('npm:')}", words[1:])


def speed():
    """Time the probing, with its own sandbox, against a detonation of the same server."""
    servers = {
        "On the mcp SDK": (sys.executable, "server.py", detonation.SDK),
        "Bare Node.js": ("node", "server.js", detonation.NODE),
    }
    for label, (program, name, text) in servers.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_text(text)
            server = LocalServer((program, name), cwd=Path(folder))
            ratios = []
            for _ in range(3):
                found, began = evidence.collect(server, len), time.perf_counter()
                flaws.probe(server, found, AuditOptions(), len)
                middle = time.perf_counter()
                detonate(server, len)
                ratios.append((middle - began) / (time.perf_counter() - middle))
        print(f"{label}: probing takes {statistics.median(ratios):.2f} of a detonation's time")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (corpus, published, popular, speed)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"There is no part {unknown.pop()}. Choose from {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()
