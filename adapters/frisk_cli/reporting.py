"""Deliver a report in the chosen form and place."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_cli import console, files
from frisk_cli.console import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_cli.progress import Progress
from frisk_core.model import FriskError, Status
from frisk_core.report import MultiReport, Report

if TYPE_CHECKING:
    from frisk_cli.selection import Selection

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

        A file that can't be written stops none of the others, and never hides a fail.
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
            if failure := first_failure(server):
                console.error(f"{server.name}: {failure}" if is_many else failure)

    def _anchors_for(self, report: Report | MultiReport) -> dict[str, tuple[str, int]]:
        if isinstance(report, MultiReport) or report.name in self.anchors:
            return {name: place for name, place in self.anchors.items() if name is not None}
        has_file = report.target and report.target.file not in (None, files.STDIN)
        return {report.name: self.anchors[None]} if None in self.anchors and not has_file else {}


def first_failure(report: Report) -> str:
    """Why the scan is incomplete, or nothing if it is whole."""
    failed = (entry for entry in report.coverage if entry.status is Status.FAILED)
    return next((f"{entry.check}: {entry.reason}" for entry in failed), "")
