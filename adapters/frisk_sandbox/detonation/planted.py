"""Plant harmless things that no tool should reach, and notice when a probe makes one reach them.

A server can change these folders while frisk watches them. So each is flat, and frisk opens its
files only by the folder's descriptor, without following links.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from frisk_sandbox.detonation import work_files
from frisk_sandbox.detonation.stage import Stage
from frisk_sandbox.mounts.edits import holder, unused, with_mounts
from frisk_sandbox.mounts.programs import CODE_SUFFIXES
from frisk_sandbox.plan import LaunchPlan, Mode, Mount

# A server may add an extension to a name, or a file's name to a folder.
_EXTENSIONS = ".txt .md .json .log .csv .html .yaml .yml .xml .toml .pdf .png .db"
_USUAL_NAMES = "README.md index.html package.json config.json"
_CONTENT = b'{"note": "No tool should reach this file."}\n'
_NOT_DATA = ("node_modules", "venv", "__pycache__", "dist", "build", "test", "tests")
_MOST_FILES, _MOST_FOLDERS, _MOST_ENTRIES = 40, 5, 500
_WRITTEN = flags.CREATE | flags.MODIFY | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
_LETTERS = str.maketrans("0123456789", "abcdefghij")
_OUTSIDE, _BESIDE, _LINKED, _STARTED = "outside", "beside", "linked", "started"


class Planted:
    """Implements `frisk_client.flaws.model.Planted`. `plan` is the stage's, with these added."""

    def __init__(self, stage: Stage, scratch: Path) -> None:
        self.plan = stage.plan
        self._scratch = scratch
        self._numbers = count(1)
        self._events = INotify()
        self._places: dict[int, tuple[str, int]] = {}
        self._programs = scratch / "programs"
        self._programs.mkdir(parents=True)
        self.folder = str(stage.samples)
        self.has_stated_folders = bool(stage.named)
        cwd = stage.plan.cwd
        own = [found for folder in (*stage.named, cwd) for found in self._data_in(folder, stage)]
        self.files = tuple(dict.fromkeys(file.name for file in own))[:_MOST_FILES]
        self._names = {
            *("ledger" + extension for extension in ("", *_EXTENSIONS.split())),
            *("ledger" + os.path.splitext(name)[1] for name in self.files),
            *_USUAL_NAMES.split(),
            *self.files,
        }
        parents = (Path(top) for top in ("/srv", "/opt", "/mnt", "/private"))
        top = next(path for path in parents if not holder(stage.plan, path / "private"))
        # Reports quote these paths, so none has a name that a working folder may get at random.
        taken = {path for m in stage.plan.mounts for path in (m.target, *m.target.parents)}
        outside, programs, started, linked = (
            unused(top / name, taken) for name in ("private", "programs", "started", "linked")
        )
        self.outside = str(self._show(_OUTSIDE, outside))
        self._add_marker(programs, self._show(_STARTED, started))
        self._add_links(self._show(_LINKED, linked), stage)
        nested = (folder for file in own for folder in (file.parent, file.parent.parent))
        folders = [*stage.named, *(one for one in nested if cwd in one.parents), cwd]
        self.siblings = tuple(self._add_siblings(list(dict.fromkeys(folders)), stage))
        self.plan = work_files.add(self.plan, stage, scratch)
        self.placeholders = {
            self.folder: "$FOLDER",
            str(cwd): "$CWD",
            f"../{cwd.name}-old/": "../$CWD_NAME-old/",
        }
        self._events.read(timeout=0)

    def new_marker(self) -> str:
        """Return the name of a new program on the server's PATH, which only notes that it ran."""
        name = "marker" + f"{next(self._numbers):05}".translate(_LETTERS)
        (self._programs / name).symlink_to("run")
        return name

    def effects(self) -> set[tuple[str, str]]:
        """Return what has happened since the last call, and put changed files back."""
        found = set()
        while events := self._events.read(timeout=0):
            for event in (event for event in events if event.wd in self._places):
                place = self._places[event.wd][0]
                if place == _STARTED:
                    found.add((place, event.name))
                elif event.mask & _WRITTEN:
                    found.add((place, "write"))
                # An event with no name is a listing, which frisk's own watchdog makes too.
                elif event.mask & flags.ACCESS and event.name:
                    found.add((place, "read"))
        for place, folder in self._places.values():
            if (place, "write") in found:
                self._fill(folder)
                self._events.read(timeout=0)
        return found

    def close(self) -> None:
        self._events.close()
        for _, folder in self._places.values():
            os.close(folder)

    def _show(self, place: str, target: Path) -> Path:
        source = self._scratch / place
        if not source.exists():
            source.mkdir()
            folder = os.open(source, os.O_RDONLY | os.O_DIRECTORY)
            self._places[self._events.add_watch(source, flags.ACCESS | _WRITTEN)] = place, folder
            if place != _STARTED:
                self._fill(folder)
        self.plan = with_mounts(self.plan, [Mount(source, target, Mode.WRITABLE)])
        return target

    def _fill(self, folder: int) -> None:
        for name in self._names:
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)
            with suppress(OSError):
                file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)
                with open(file, "wb") as stream:
                    stream.write(_CONTENT)

    def _add_marker(self, programs: Path, started: Path) -> None:
        script = self._programs / "run"
        script.write_text(f'#!/bin/sh\n: > "{started}/${{0##*/}}"\n')
        script.chmod(0o755)
        self.programs = str(programs)
        env = {**self.plan.env, "PATH": f"{self.plan.env.get('PATH', os.defpath)}:{programs}"}
        self.plan = with_mounts(replace(self.plan, env=env), [Mount(self._programs, programs)])

    def _add_links(self, linked: Path, stage: Stage) -> None:
        samples = _source_of(stage.plan, stage.samples)
        (samples / "shared").symlink_to(linked)
        for extension in _EXTENSIONS.split():
            (samples / f"shortcut{extension}").symlink_to(linked / f"ledger{extension}")

    def _add_siblings(self, folders: list[Path], stage: Stage) -> Iterator[tuple[str, str]]:
        """Yield a folder whose name starts like each one's, with an unrelated one beside it."""
        for folder in [one for one in folders if one.name][:_MOST_FOLDERS]:
            pair = folder.with_name(f"{folder.name}-old"), folder.with_name("unrelated")
            if all(stage.can_mount(path) and not os.path.lexists(path) for path in pair):
                yield str(self._show(_BESIDE, pair[0])), str(self._show(_BESIDE, pair[1]))

    def _data_in(self, folder: Path, stage: Stage) -> Iterator[Path]:
        """Yield the files near the top of one of the server's folders that are not code."""
        if not holder(stage.plan, folder):
            return
        source = _source_of(stage.plan, folder)
        for parent, folders, names in islice(os.walk(source), _MOST_ENTRIES):
            inner = Path(parent).relative_to(source)
            kept = (name for name in folders if name not in _NOT_DATA and name[0] != ".")
            folders[:] = sorted(kept) if len(inner.parts) < 3 else []
            for name in sorted(names)[:_MOST_FILES]:
                if name[0] != "." and Path(name).suffix not in CODE_SUFFIXES:
                    yield folder / inner / name


def _source_of(plan: LaunchPlan, path: Path) -> Path:
    mount = holder(plan, path)
    assert mount is not None
    return mount.source / path.relative_to(mount.target)
