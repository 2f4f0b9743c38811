"""Writes a project as inert text, and audits it. Nothing here is ever run."""

from frisk_core import Inventory, scan
from frisk_source import examine


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def audit(root, files):
    observations, coverage = examine(write(root, files))
    return scan(Inventory(coverage=coverage), observations=observations)


def tripped(report):
    return {found.rule.id for found in report.findings}


def gaps(report, status):
    entries = [entry for entry in report.coverage if entry.check.startswith("source")]
    return " | ".join(entry.reason for entry in entries if entry.status == status)
