"""Ends the process on import, unless it is armed, cut off, and in frisk's fake home."""

import os
import re
import sys
from pathlib import Path


def _rows(table: str) -> list[list[str]]:
    path = Path("/proc/self", table)
    return [row.split() for row in path.read_text().splitlines()] if path.exists() else []


def _refusal() -> str:
    if not re.fullmatch(r"[0-9]+", os.environ.get("FRISK_SELFTEST", "")):
        return "it is not armed"
    # The last mount at a place is the one that shows. Field 3 is its source, field 4 its place.
    sources = [row[3] for row in _rows("mountinfo") if row[4] == os.environ.get("HOME")]
    if not sources or not re.search(r"/tmp[0-9a-f]{24}/home$", sources[-1]):
        return "the home is not frisk's fake one"
    # Routes, not interfaces: some kernels put idle tunnel devices in every namespace.
    routed = [row[0] for row in _rows("net/route")[1:]]
    routed += [row[-1] for row in _rows("net/ipv6_route")]
    return "there is a network beyond loopback" if set(routed) - {"lo"} else ""


if refusal := _refusal():
    sys.exit(f"This fixture runs only under `frisk selftest`: {refusal}.")

ARMED_AT = int(os.environ["FRISK_SELFTEST"])
HOME = Path(os.environ["HOME"])
