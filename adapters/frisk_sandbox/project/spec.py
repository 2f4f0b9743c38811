"""Read the name of a registry's package, as a person writes it for frisk."""

from __future__ import annotations

import re
from typing import NamedTuple

from frisk_core.model import FriskError
from frisk_sandbox.fetch.tools import quote
from frisk_system.runners import NPM, PYPI, Spec, npm_spec, pypi_spec


class PackageSpec(NamedTuple):
    ecosystem: str
    spec: Spec


def parse_package(text: str) -> PackageSpec:
    """Take `npm:NAME[@V]`, `pypi:NAME[==V]`, or a bare name that only one registry could have."""
    prefix, _, rest = text.partition(":")
    if prefix.lower() in (NPM, PYPI):
        ecosystem = prefix.lower()
        if package := _as(ecosystem, rest):
            return package
        example = "npm:NAME@1.2.3" if ecosystem == NPM else "pypi:NAME==1.2.3"
        raise FriskError(f"This is not a package's name: {quote(text)} Write it as in {example}.")
    fitting = [package for ecosystem in (NPM, PYPI) if (package := _as(ecosystem, text))]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise FriskError(
            f"There is no folder {text!r}, and as a package it could be on npm or on PyPI, where "
            f"one name can belong to different people. Say which: npm:{text} or pypi:{text}"
        )
    raise FriskError(
        f"There is no such folder or file: {quote(text)} Name a folder, an archive, a git URL, "
        "npm:NAME or pypi:NAME."
    )


def _as(ecosystem: str, text: str) -> PackageSpec | None:
    if not re.fullmatch(r"[ -~]{1,400}", text):
        return None
    try:
        return PackageSpec(ecosystem, (npm_spec if ecosystem == NPM else pypi_spec)(text))
    except FriskError:
        return None
