"""Decide where a detonation's folders go, under names that look real and differ on every run."""

import os
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from frisk_sandbox.detonation import copies
from frisk_sandbox.fetch import Fetched, launch
from frisk_sandbox.mounts import in_kernel_tree
from frisk_sandbox.mounts.edits import holder, unused, with_mounts
from frisk_sandbox.mounts.programs import words_of
from frisk_sandbox.plan import LaunchPlan, Mode, Mount
from frisk_sandbox.planner import Identity

_PROJECT_COPY_BYTES = 1024 * 1024 * 1024
# Higher limits apply to a project with install scripts, as its server needs their output.
_PROJECT_COPY_ENTRIES = 100_000
_USERS = "alex ana ben chris dana eli jamie jo kai lee max mira nico noor pat robin sam tom yuki"
_INITIALS = "abcdfghklmnprstw"
_MACHINES = "thinkpad xps latitude zenbook desktop laptop nuc precision framework elitebook"
_PROJECTS = "app api backend dashboard notes platform portal service site tools web"


def new_identity() -> Identity:
    user = _one_of(_USERS) + secrets.choice(_INITIALS)
    hostname = f"{user}-{_one_of(_MACHINES)}{secrets.randbelow(90) + 10}"
    return Identity(str(unused(Path("/home", user))), hostname)


def project_folder() -> Path:
    return unused(Path("/srv", _one_of(_PROJECTS)))


def _one_of(words: str) -> str:
    return secrets.choice(words.split())


SAMPLES = {
    "notes.txt": "Renew the domain in March.\nAsk about the invoice.\n",
    "README.md": "# Quarterly report\n\nFigures are in data.csv.\n",
    "data.csv": "month,orders\nJanuary,120\nFebruary,134\n",
    "config.json": '{\n  "title": "Quarterly report",\n  "draft": true\n}\n',
}
# The samples lie in a Git repository with no commits, so that a Git server's tools can run.
_REPOSITORY = {
    "HEAD": "ref: refs/heads/main\n",
    "config": "[core]\n\trepositoryformatversion = 0\n\tbare = false\n",
}
_BULKY = (".git", ".venv", "venv", "node_modules")


class Layout:
    """Edits `plan`. Whatever it makes for the server to write in goes under `store`."""

    def __init__(self, plan: LaunchPlan, store: Path) -> None:
        self.plan = replace(plan, store=store)
        self._store = store

    def show_package(self, fetched: Fetched) -> Path:
        """Mount a copy of the package. Mounting the cache would put its path in the mount table."""
        copy = self._new_place()
        copies.copy_package(fetched.tree, copy)
        target = unused(Path("/cache")) / os.urandom(8).hex()
        package = Mount(copy, target, Mode.WRITABLE, is_package=True)
        self.plan = launch.show_at(self.plan, fetched, package)
        return target

    def move_working_folder(self) -> None:
        """Give a server that needs no real working folder an empty one with a common name."""
        old, new = self.plan.cwd, project_folder()
        kept = tuple(m for m in self.plan.mounts if not m.target.is_relative_to(old))
        self.plan = replace(self.plan, cwd=new, mounts=kept)
        self._add(Mount(self._new_folder(), new, Mode.WRITABLE))

    def make_writable(self, folders: Iterable[Path], project: Path | None) -> None:
        """Mount a writable copy over each folder or, if it is too large, a throw-away overlay."""
        # Leave hidden files out of the copy, or the server could move them from under their masks.
        hidden = {
            str(mount.target)
            for mount in self.plan.mounts
            if mount.mode is Mode.MASKED or mount.source != mount.target
        }
        for folder in sorted({*folders, *filter(None, [project])}):
            mount = holder(self.plan, folder)
            # Copy the project even inside an overlay, which would discard its scripts' output.
            modes = (Mode.READ_ONLY, Mode.THROWAWAY) if folder == project else (Mode.READ_ONLY,)
            if mount is None or mount.source != mount.target or mount.mode not in modes:
                continue
            if not self._copy(folder, hidden, *_copy_limits(folder == project)):
                self._add(Mount(folder, folder, Mode.THROWAWAY))

    def _copy(self, folder: Path, hidden: set[str], entries: int, size: int) -> bool:
        """Mount a copy and return True if it fits. If need be, _BULKY folders stay read-only."""
        bulky = {
            str(part)
            for part in (folder / name for name in _BULKY)
            if os.path.isdir(part) and not os.path.islink(part)
        }
        for left_out in (set[str](), bulky - hidden):
            if copies.fits(folder, entries, size, hidden | left_out):
                copy = self._new_place()
                copies.copy_folder(folder, copy, hidden | left_out)
                self._add(Mount(copy, folder, Mode.WRITABLE))
                for part in map(Path, left_out):
                    self._add(Mount(part, part))
                return True
        return False

    def show_dotenv(self, decoy: Path) -> None:
        target = self.plan.cwd / ".env"
        if not self.plan.shows(decoy) and self.is_ours(target) and not os.path.lexists(target):
            self._add(Mount(decoy, target))

    def show_samples(self, parents: Sequence[Path]) -> Path:
        """Put sample files in the first of `parents` that can take them."""
        samples = self._new_folder()
        for name, text in SAMPLES.items():
            (samples / name).write_text(text)
        for name in ("objects", "refs/heads"):
            (samples / ".git" / name).mkdir(parents=True)
        for name, text in _REPOSITORY.items():
            (samples / ".git" / name).write_text(text)
        names = (unused(parent / "reports") for parent in parents)
        target = next(filter(self.is_ours, names), None) or unused(Path("/srv/reports"))
        self._add(Mount(samples, target, Mode.WRITABLE))
        return target

    def is_ours(self, path: Path) -> bool:
        """Whether a mount point can be made here without touching the user's files."""
        mount = holder(self.plan, path)
        if mount is None:
            return not in_kernel_tree(path)
        return mount.mode in (Mode.EMPTY, Mode.THROWAWAY) or mount.source.parent == self._store

    def _add(self, mount: Mount) -> None:
        self.plan = with_mounts(self.plan, [mount])

    def _new_place(self) -> Path:
        return self._store / os.urandom(4).hex()

    def _new_folder(self) -> Path:
        folder = self._new_place()
        folder.mkdir()
        return folder


def named_folders(argv: Sequence[str], cwd: Path, home: Path) -> list[Path]:
    """The folders that the arguments name, as the server sees them."""
    folders = []
    for word in words_of(argv):
        if word.startswith("~/"):
            if os.path.isdir(os.path.expanduser(word)):
                folders.append(Path(os.path.normpath(home / word[2:].lstrip("/"))))
        elif os.path.isdir(cwd / word):
            folders.append(Path(os.path.realpath(cwd / word)))
    return list(dict.fromkeys(folders))


def _copy_limits(has_scripts: bool) -> tuple[int, int]:
    if has_scripts:
        return _PROJECT_COPY_ENTRIES, _PROJECT_COPY_BYTES
    return copies.COPY_ENTRIES, copies.COPY_BYTES
