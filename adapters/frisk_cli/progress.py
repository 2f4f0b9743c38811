"""Show the current step, once a run has taken more than 1.5 seconds."""

from __future__ import annotations

import sys
import threading
from typing import Self

from frisk_cli import console
from frisk_core.escape import visible

_QUIET_SECONDS = 1.5
_REFRESH_SECONDS = 0.1


class Progress:
    """A thread-safe progress callback. It shows a spinner on a terminal, and lines elsewhere."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._step = ""
        self._done = threading.Event()
        self._display = threading.Thread(target=self._show, daemon=True)

    def __call__(self, step: str) -> None:
        self._step = step

    def __enter__(self) -> Self:
        if not self._quiet:
            self._display.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._done.set()
        if self._display.is_alive():
            self._display.join()

    def _show(self) -> None:
        if self._done.wait(_QUIET_SECONDS):
            return
        if console.is_terminal(sys.stderr):
            self._spin()
        else:
            self._log()

    def _log(self) -> None:
        shown = ""
        while not self._done.wait(_REFRESH_SECONDS):
            if self._step != shown:
                shown = self._step
                console.say(shown)

    def _spin(self) -> None:
        from rich.console import Console
        from rich.progress import Progress as Display
        from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn
        from rich.table import Column

        screen = Console(
            stderr=True, color_system="auto" if console.wants_color(sys.stderr) else None
        )
        with Display(
            SpinnerColumn("dots" if screen.encoding.startswith("utf") else "line"),
            TimeElapsedColumn(),
            TextColumn(
                "{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True)
            ),
            expand=True,
            console=screen,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as display:
            task = display.add_task(visible(self._step), total=None)
            while not self._done.wait(_REFRESH_SECONDS):
                display.update(task, description=visible(self._step))
