"""Where installed servers live. Each is built aside and renamed, so it is whole or absent."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from frisk_cli.installing.release import Release
from frisk_core.model import FriskError

_RECEIPT = "frisk-install.json"
_RECEIPT_TYPE = "frisk-install/v1"


@dataclass(frozen=True, slots=True)
class Receipt:
    integrity: str | None
    programs: dict[str, str]
    scripts: list[str]
    scripts_allowed: bool

    def write(self, folder: Path) -> None:
        text = json.dumps({"type": _RECEIPT_TYPE, **asdict(self)}, indent=2)
        (folder / _RECEIPT).write_text(text + "\n", "utf-8")


def folder_for(release: Release, prefix: Path | None) -> Path:
    if prefix is None:
        from platformdirs import user_data_path

        prefix = user_data_path("frisk", appauthor=False) / "servers"
    return prefix.resolve() / release.ecosystem / release.name / release.version


def earlier_install(folder: Path, integrity: str | None, *, run_scripts: bool) -> Receipt | None:
    """Whatever is in the folder is left alone: a client may be running it."""
    if not os.path.lexists(folder):
        return None
    try:
        fields = json.loads((folder / _RECEIPT).read_bytes())
        receipt = Receipt(**fields) if fields.pop("type") == _RECEIPT_TYPE else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        receipt = None
    if receipt is None or receipt.integrity != integrity:
        problem = "holds something other than this badge's package"
    elif run_scripts and receipt.scripts and not receipt.scripts_allowed:
        problem = "was installed without its scripts"
    else:
        return receipt
    raise FriskError(f"{folder} {problem}. Remove it, or choose another --prefix.")


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Give an empty folder that becomes `folder` if the block succeeds, and otherwise goes."""
    missing = [parent for parent in folder.parents if not parent.exists()]
    staging = folder.with_name(f".partial-{os.urandom(8).hex()}")
    try:
        staging.mkdir(parents=True)
        yield staging
        if folder.exists():
            raise FriskError(f"another run has made {folder} meanwhile. Run this again to use it.")
        staging.rename(folder)
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        for parent in missing:
            with suppress(OSError):
                parent.rmdir()
        raise
