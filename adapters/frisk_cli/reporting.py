"""Deliver a report in the chosen form and place."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_cli import console, files, identity
from frisk_cli.console import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_cli.progress import Progress
from frisk_core.model import FriskError, Status

if TYPE_CHECKING:
    from frisk_core.report import Report

FORMATS = ("human", "json", "sarif", "html")


@dataclass(frozen=True, slots=True)
class Reporter:
    format: str = "human"
    output: Path | None = None
    quiet: bool = False
    # The file that a live server's SARIF results point at.
    anchor: str | None = None

    def anchored_at(self, path: Path) -> Reporter:
        return replace(self, anchor=identity.portable_word(str(path)))

    def progress(self) -> Progress:
        return Progress(quiet=self.quiet)

    def note(self, message: str) -> None:
        if not self.quiet:
            console.say(message)

    def warn(self, message: str) -> None:
        self.note(f"warning: {message}")

    def finish(self, report: Report, *writes: Callable[[], None]) -> int:
        """Deliver the report, write the other files, and return the exit code.

        A file that can't be written stops none of the others, and never hides a fail.
        """
        code = report.exit_code
        for step in (lambda: self._deliver(report), *writes):
            try:
                step()
            except FriskError as error:
                console.error(str(error))
                code = code if code == EXIT_FAIL else EXIT_INCONCLUSIVE
        return code

    def _deliver(self, report: Report) -> None:
        from frisk_core.render import render

        on_screen = self.format == "human" and self.output is None
        color = on_screen and console.wants_color(sys.stdout)
        has_file = report.target and report.target.file not in (None, files.STDIN)
        anchors = {report.name: (self.anchor, 1)} if self.anchor and not has_file else None
        text = render(report, self.format, color=color, anchors=anchors)
        text = text if text.endswith("\n") else text + "\n"
        if on_screen:
            console.write_text(text)
            return
        if self.output is None:
            console.write_bytes(files.encode(text))
        else:
            files.write(self.output, text)
            self.note(f"{report.verdict}: the report is in {self.output}")
        # Nobody may be reading the report, so say why the exit code is what it is.
        for entry in report.coverage:
            if entry.status is Status.FAILED:
                console.error(f"{entry.check}: {entry.reason}")
                break
