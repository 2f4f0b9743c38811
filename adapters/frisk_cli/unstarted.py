"""The report of a scan that never began, because a file that sets it up can't be used."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from frisk_cli import paths, policies
from frisk_cli.reporting import Reporter
from frisk_core import masking
from frisk_core.engine import scan_many
from frisk_core.model import Coverage, FriskError, Inventory, Status


class Unstarted(FriskError):
    def __init__(self, check: str, path: Path | None, cause: FriskError) -> None:
        super().__init__(str(cause), line=cause.line)
        self.check, self.path = check, path


@contextlib.contextmanager
def reading(check: str, path: Path | None = None) -> Iterator[None]:
    try:
        yield
    except FriskError as error:
        raise Unstarted(check, path, error) from error


def report(error: Unstarted, reporter: Reporter, given: Mapping[str, Any]) -> int:
    """Deliver a report in the shape that the options in `given` ask for."""
    if reporter.format == "human" and not reporter.output:
        raise error  # a person is better served by the one line
    others = [value for name, value in given.items() if name != "output"]
    files = {os.path.realpath(one) for one in others if isinstance(one, Path)}
    files |= {os.path.realpath(one) for one in (given.get("file"), policies.DEFAULT_PATH) if one}
    if reporter.output and os.path.realpath(reporter.output) in files:
        raise error
    place = error.path or policies.DEFAULT_PATH
    name = error.path.name if error.path else error.check
    failure = Coverage(error.check, Status.FAILED, paths.without_home(masking.mask(str(error))))
    whole = scan_many({name: Inventory(coverage=(failure,))})
    reporter = replace(reporter, anchors={name: (paths.portable_word(str(place)), error.line or 1)})
    is_many = given.get("config") or given.get("discover")
    return reporter.finish(whole if is_many else whole.servers[0])
