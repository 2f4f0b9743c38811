"""Write a report in the chosen format to stdout or a file, even if the scan could not start."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import frisk_core
from frisk_cli import console
from frisk_cli.progress import Progress
from frisk_core.model import Coverage, FriskError, Inventory, Status
from frisk_core.report import MultiReport, Report
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_core.secrets import masking
from frisk_mcp import policies
from frisk_system import files
from frisk_system.files import portable_word, without_home

if TYPE_CHECKING:
    from frisk_mcp.selection import Selection

FORMATS = ("human", "json", "sarif", "html")


@dataclass(frozen=True, slots=True)
class Reporter:
    format: str = "human"
    output: Path | None = None
    quiet: bool = False
    anchors: Mapping[str | None, tuple[str, int]] = field(default_factory=dict)

    def about(self, selection: Selection, lock_path: Path) -> Reporter:
        return replace(self, anchors=selection.anchors(lock_path))

    def progress(self) -> Progress:
        return Progress(quiet=self.quiet)

    def note(self, message: str) -> None:
        if not self.quiet:
            console.say(message)

    def warn(self, message: str) -> None:
        self.note(f"warning: {message}")

    def finish(self, report: Report | MultiReport, *writes: Callable[[], None]) -> int:
        """Deliver the report, write the other files, and return the exit code.

        If a write fails, the others still run, and the exit code is 3 unless it was already 2.
        """
        code = report.exit_code
        for step in (lambda: self.deliver(report), *writes):
            try:
                step()
            except FriskError as error:
                console.error(str(error))
                code = code if code == EXIT_FAIL else EXIT_INCONCLUSIVE
        return code

    def deliver(self, report: Report | MultiReport) -> None:
        from frisk_core.render import render

        on_screen = self.format == "human" and self.output is None
        color = on_screen and console.wants_color(sys.stdout)
        text = render(report, self.format, color=color, anchors=self._anchors_for(report))
        text = text if text.endswith("\n") else text + "\n"
        if on_screen:
            console.write_text(text)
            return
        if self.output is None:
            console.write_data(text)
        else:
            files.write(self.output, text)
            self.note(f"{report.verdict}: the report is in {self.output}")
        # Nobody may be reading the report, so say why the exit code is what it is.
        is_many = isinstance(report, MultiReport)
        for server in report.servers if isinstance(report, MultiReport) else [report]:
            if failure := server.failure:
                console.error(f"{server.name}: {failure}" if is_many else failure)

    def _anchors_for(self, report: Report | MultiReport) -> dict[str, tuple[str, int]]:
        if isinstance(report, MultiReport) or report.name in self.anchors:
            return {name: place for name, place in self.anchors.items() if name is not None}
        has_file = report.target and report.target.file not in (None, files.STDIN)
        return {report.name: self.anchors[None]} if None in self.anchors and not has_file else {}


class SetupError(FriskError):
    def __init__(self, check: str, path: Path | None, cause: FriskError) -> None:
        super().__init__(str(cause), line=cause.line)
        self.check, self.path = check, path


@contextlib.contextmanager
def reading_setup(check: str, path: Path | None = None) -> Iterator[None]:
    try:
        yield
    except FriskError as error:
        raise SetupError(check, path, error) from error


def report_setup_error(error: SetupError, reporter: Reporter, given: Mapping[str, Any]) -> int:
    """Write an inconclusive report for a setup error. `given` holds the command's parameters."""
    if reporter.format == "human" and not reporter.output:
        raise error  # a person is better served by the one line
    others = [value for name, value in given.items() if name != "output"]
    inputs = {os.path.realpath(one) for one in others if isinstance(one, Path)}
    inputs |= {os.path.realpath(one) for one in (given.get("file"), policies.DEFAULT_PATH) if one}
    if reporter.output and os.path.realpath(reporter.output) in inputs:
        raise error
    place = error.path or policies.DEFAULT_PATH
    name = error.path.name if error.path else error.check
    failure = Coverage(error.check, Status.FAILED, without_home(masking.mask(str(error))))
    whole = frisk_core.scan_many({name: Inventory(coverage=(failure,))})
    reporter = replace(reporter, anchors={name: (portable_word(str(place)), error.line or 1)})
    is_many = given.get("config") or given.get("discover")
    return reporter.finish(whole if is_many else whole.servers[0])
