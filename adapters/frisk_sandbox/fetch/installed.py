"""What each installed wheel put where, by its RECORD."""

from __future__ import annotations

import csv
import re
from pathlib import Path

from frisk_sandbox.fetch.tools import read_settings
from frisk_system.runners import normalise_pypi_name

_MAX_LINE_CHARS = 10_000
# In a plain folder, and in a virtual environment.
_PROGRAM = re.compile(r"(?:(?:\.\./){3})?bin/([^/]+)")


def site_of(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"))


def distributions(site: Path) -> dict[str, Path]:
    """Each package's `.dist-info` folder, by its normalised name."""
    folders = sorted(site.glob("*.dist-info"))
    return {normalise_pypi_name(info.stem.rpartition("-")[0]): info for info in folders}


def recorded(info: Path) -> list[str]:
    lines = read_settings(info / "RECORD").splitlines()
    # One by one and cut short, as a wheel can bring a line that is too long for `csv`.
    return [next(csv.reader([line[:_MAX_LINE_CHARS]]))[0] for line in lines if line]


def program_owners(site: Path) -> dict[str, list[str]]:
    """The packages that installed a program of each name."""
    owners: dict[str, list[str]] = {}
    for package, info in distributions(site).items():
        for path in dict.fromkeys(recorded(info)):
            if match := _PROGRAM.fullmatch(path):
                owners.setdefault(match[1], []).append(package)
    return owners


def contested_programs(site: Path, package: str) -> list[str]:
    """A package's programs that another may have overwritten, as uv installs them all at once."""
    owners = program_owners(site)
    return [name for name in owners if package in owners[name] and len(owners[name]) > 1]
