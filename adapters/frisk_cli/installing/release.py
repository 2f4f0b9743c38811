"""A package's name and exact version, checked before they reach a command line or a path."""

from __future__ import annotations

import re
from dataclasses import dataclass

from frisk_core.badge import Badge
from frisk_core.model import FriskError

NPM = "npm"
PYPI = "pypi"

_WORD = r"[A-Za-z0-9][\w.-]*"
_SHAPES = {
    NPM: (rf"(@{_WORD}/)?{_WORD}", r"\d+\.\d+\.\d+(-[A-Za-z0-9.-]+)?"),
    PYPI: (_WORD, r"\d[A-Za-z0-9.!+]*"),
}
# npm and uv take a word that ends like this for a local file.
_FILE_ENDINGS = (".tgz", ".tar", ".gz", ".bz2", ".xz", ".zst", ".zip", ".whl", ".py")
_MAX_CHARS = 214


@dataclass(frozen=True, slots=True)
class Release:
    ecosystem: str
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def label(self) -> str:
        """Its name in a client's config. Several clients allow only these characters."""
        return re.sub(r"[^A-Za-z0-9_]+", "-", self.name).strip("-")

    def runner(self, program: str | None) -> list[str]:
        """The command that fetches and starts exactly this version."""
        if self.ecosystem == NPM:
            return ["npx", "-y", *(("-p", str(self), program) if program else (str(self),))]
        if program:
            return ["uvx", "--from", f"{self.name}=={self.version}", program]
        return ["uvx", str(self)]


def release_of(badge: Badge) -> Release:
    """A signature says who wrote a badge, not that its text is harmless."""
    if badge.ecosystem not in _SHAPES or not badge.package:
        raise FriskError(
            "its badge is not for a package on npm or PyPI, so there is nothing to fetch"
        )
    parts = {"name": badge.package, "version": badge.version}
    for (what, text), shape in zip(parts.items(), _SHAPES[badge.ecosystem], strict=True):
        if not _fits(shape, text) or text.lower().endswith(_FILE_ENDINGS):
            raise FriskError(
                f"its badge gives {text[:_MAX_CHARS]!r}, which is not a package's {what} "
                f"on {badge.ecosystem}"
            )
    return Release(badge.ecosystem, badge.package, badge.version)


def is_program_name(text: str) -> bool:
    return _fits(_WORD, text)


def _fits(shape: str, text: str) -> bool:
    return len(text) <= _MAX_CHARS and re.fullmatch(shape, text, re.ASCII) is not None
