"""Run one scanner over one listing a line, in the scanner's own environment.

    python -I worker.py SCANNER FOLDER < listings > result

FOLDER is where the scanner's files are. Each scanner is a pair of functions: `scan`, which is
timed, goes from JSON text to the scanner's report; `read` turns that into a verdict and a list of
(item, severity, rule). Nothing is warmed up, so work that a scanner puts off counts against it.
"""

import json
import os
import platform
import runpy
import sys
import time
from pathlib import Path


def frisk(folder):
    sys.path.insert(0, str(folder))
    import frisk_core

    def read(report):
        return report.verdict.value, [(f.item, f.severity, f.rule.id) for f in report.findings]

    return frisk_core.scan, read


def mcp_frisk(_folder):
    from frisk.core.detectors import ALL_DETECTORS
    from frisk.core.engine import run_detectors
    from frisk.core.ingest import inventory_from_json
    from frisk.core.score import assess

    def scan(text):
        findings = run_detectors(inventory_from_json(text), ALL_DETECTORS)
        return assess(findings), findings

    def read(report):
        assessment, findings = report
        return assessment.verdict, [(f.item_ref, f.severity.name, f.detector) for f in findings]

    return scan, read


def cisco_texts(listing):
    """Yield (item, text) for all that mcp-scanner would hand its YARA analyser.

    This follows its StaticAnalyzer, and its Scanner for the instructions. Where those skip
    something (a tool with no schema, a resource that isn't text), it is scanned all the same.
    """
    for tool in listing.get("tools", []):
        item = f"tool:{tool.get('name')}"
        yield item, tool.get("description")
        yield item, json.dumps({key: tool[key] for key in tool if key != "description"})
    for prompt in listing.get("prompts", []):
        text = f"Prompt Name: {prompt.get('name')}\nDescription: {prompt.get('description', '')}\n"
        if "arguments" in prompt:
            text += f"Arguments: {json.dumps(prompt['arguments'], indent=2)}\n"
        yield f"prompt:{prompt.get('name')}", text
    for resource in listing.get("resources", []):
        name = resource.get("name") or resource.get("uri")
        text = f"Resource URI: {resource.get('uri')}\nName: {name}\n"
        text += f"Description: {resource.get('description', '')}\n"
        yield f"resource:{name}", f"{text}MIME Type: {resource.get('mimeType', '')}\n"
    yield "(server)", listing.get("instructions")


def cisco_yara(folder):
    import yara

    files = sorted((folder / "data" / "yara_rules").glob("*.yar*"))
    rules = yara.compile(sources={file.name: file.read_text("utf-8") for file in files})
    # Run by path, as importing the package would need all of its dependencies.
    threats = runpy.run_path(str(folder / "threats" / "threats.py"))["YARA_THREAT_MAPPING"]

    def scan(text):
        return [
            (item, threats[match.meta["threat_type"]]["severity"], match.rule)
            for item, content in cisco_texts(json.loads(text))
            if content
            for match in rules.match(data=content)
        ]

    def read(findings):
        # Its own verdict is safe or unsafe. Unsafe with nothing HIGH is counted as a warning.
        if any(severity == "HIGH" for _, severity, _ in findings):
            return "fail", findings
        return "warn" if findings else "pass", findings

    return scan, read


SCANNERS = {"frisk": frisk, "mcp-frisk": mcp_frisk, "cisco-yara": cisco_yara}


def main():
    name, folder = sys.argv[1:]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    scan, read = SCANNERS[name](Path(folder))
    seconds, outcomes = 0.0, []
    for text in sys.stdin.readlines():
        start = time.process_time()
        try:
            report = scan(text)
        except Exception:
            # The message may quote the listing, so it is dropped.
            report = None
        seconds += time.process_time() - start
        outcomes.append(("error", []) if report is None else read(report))
    result = {"seconds": seconds, "python": platform.python_version(), "outcomes": outcomes}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
