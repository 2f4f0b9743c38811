"""Run the conformance checks and the fuzzer on a real server, and judge what they saw."""

import sys
from dataclasses import replace

from frisk_client import list_stdio
from frisk_client.conformance import check_schemas, probe
from frisk_client.fuzzing import fuzz
from frisk_client.probing import stdio_connect
from frisk_client.transport import Deadline
from frisk_core import scan
from tests.client.support import FIXTURES, Spawner

SLOPPY = [sys.executable, "-S", str(FIXTURES / "sloppy_server.py")]


def judged(inventory, *probed):
    coverage = inventory.coverage + tuple(entry for one in probed for entry in one.coverage)
    seen = [seen for one in probed for seen in one.observations]
    return scan(replace(inventory, coverage=coverage), observations=seen)


def started(*argv):
    spawn = Spawner(*argv)
    return stdio_connect(spawn, 90), list_stdio(spawn, Deadline(90)).inventory


def checked(*faults):
    connect, inventory = started(*SLOPPY, *faults)
    return judged(inventory, check_schemas(inventory), probe(connect, inventory, timeout=60))


def fuzzed(*faults, **options):
    connect, inventory = started(*SLOPPY, *faults)
    return judged(inventory, fuzz(connect, inventory, **options))


def ours(report):
    return [found for found in report.findings if found.rule.detector in ("D11", "D12")]


def fired(report):
    return {found.rule.id for found in ours(report)}


def rows(report):
    return {row.check: row.outcome for row in report.checks}


def gaps(report):
    return "\n".join(f"{c.status}: {c.reason}" for c in report.coverage if c.status != "ran")
