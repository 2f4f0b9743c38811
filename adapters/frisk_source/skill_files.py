"""Read every file of a skill, a plugin or a bundle. Nothing is run, and no link is followed."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from frisk_core.detectors.skills import manifests
from frisk_core.model import Coverage, FriskError, Observation, Seen, Status
from frisk_core.skills import NOT_ITS_OWN
from frisk_source import isolation
from frisk_source.decoding import Form, decode, form_of
from frisk_source.examine_files import examine_files
from frisk_source.gaps import Gap, Gaps, crashed
from frisk_source.walk import SourceFile

MOST_BYTES, MOST_FILES = 32 << 20, 5_000

_CHECK = "files"
_LEFT_OUT = Gap(Status.SKIPPED, "version control and installed dependencies were left out")
_NOT_TEXT = Gap(Status.DEGRADED, "not text, so locked but not read")
_MEDIA = Gap(Status.SKIPPED, "pictures and fonts were locked but not read")
_LEAVES = Gap(Status.FAILED, "a link leads out of the folder; put a copy of the file in its place")
_UNREADABLE = Gap(Status.FAILED, "could not be read; check the permissions")
_IS_MEDIA = r"(?i)\.(?:png|jpe?g|gif|webp|ico|[ot]tf|woff2?)$"
_SHELL_FENCE = (
    r"(?ims)^[ \t]*+(?:```|~~~)(?:(?:ba|z)?sh|shell|console|)[ \t]*+\n(.*?)^[ \t]*+(?:```|~~~)"
)
# Shell code with none of these has nothing to hide behind a variable or a quote.
_WORTH_PARSING = r"""curl|wget|\bnc |scp |\brm |\w(?:''|""|\\|\$)\w|['"]\w{1,3}['"]\w|\$'|\}\$"""


class SkillFiles(NamedTuple):
    texts: dict[str, str]
    # The digests of the files that have no text.
    digests: dict[str, str]
    gaps: Gaps


def read_files(root: Path, wanted: Callable[[str], bool] = lambda path: True) -> SkillFiles:
    """Read the files below `root` whose relative paths are wanted."""
    found, room = SkillFiles({}, {}, Gaps()), MOST_BYTES
    for location, path in _entries(root, wanted, found.gaps):
        try:
            if location.is_symlink():
                found.digests[path] = hashlib.sha256(os.fsencode(os.readlink(location))).hexdigest()
                if not Path(os.path.realpath(location)).is_relative_to(root.resolve()):
                    found.gaps.add(_LEAVES, path)
            elif location.is_file():
                room -= _read(location, path, room, found)
        except OSError:
            found.gaps.add(_UNREADABLE, path)
        if len(found.texts) + len(found.digests) > MOST_FILES:
            raise FriskError(f"it has over {MOST_FILES:,} files. Name one skill's own folder.")
    return found


def _entries(root: Path, wanted: Callable[[str], bool], gaps: Gaps) -> Iterator[tuple[Path, str]]:
    def unreadable(error: OSError) -> None:
        gaps.add(_UNREADABLE, os.path.relpath(error.filename, root))

    for parent, folders, names in os.walk(root, onerror=unreadable):
        inner = Path(parent).relative_to(root)
        paths = {
            name: os.fsencode((inner / name).as_posix()).decode("utf-8", "backslashreplace")
            for name in (*folders, *names)
        }
        links = [name for name in folders if os.path.islink(Path(parent, name))]
        for name in set(folders).intersection(NOT_ITS_OWN):
            if wanted(paths[name]):
                gaps.add(_LEFT_OUT, paths[name] + "/")
        folders[:] = sorted(n for n in folders if n not in NOT_ITS_OWN and wanted(paths[n] + "/"))
        yield from ((Path(parent, n), paths[n]) for n in sorted(names + links) if wanted(paths[n]))


def _read(location: Path, path: str, room: int, found: SkillFiles) -> int:
    """Add one file, and return how many bytes of text that took."""
    with open(location, "rb") as file:
        head = file.read(8192)
        # A stray NUL doesn't stop a model from reading a page.
        form = Form.TEXT if path.lower().endswith((".md", ".txt")) else form_of(path, head)
        if form in (Form.COMPILED, Form.ARCHIVE, Form.DATA):
            file.seek(0)
            found.digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
            found.gaps.add(_MEDIA if re.search(_IS_MEDIA, path) else _NOT_TEXT, path)
            return 0
        if (size := os.fstat(file.fileno()).st_size) > room:
            raise FriskError(
                f"its text is over the limit of {MOST_BYTES >> 20} MiB, at {path}. Nothing so long "
                "is read by a person: find out why it is there."
            )
        found.texts[path] = decode(head + file.read(size), form)[0]
    return size


def observe(texts: dict[str, str], gaps: Gaps, root: Path | None = None) -> list[Observation]:
    """Return the files' shell code in plain form. With a `root`, add the source checks' facts."""
    seen: list[Observation] = []
    isolation.begin_project()
    for path, text in texts.items():
        try:
            code = _shell_in(path, text)
            if re.search(_WORTH_PARSING, code):
                lines = [""] * (code.count("\n") + 1)
                for number, line in isolation.commands(code, path):
                    lines[number] = f"{lines[number]} ; {line}".removeprefix(" ; ")
                seen.append(Observation(Seen.SKILL_FILE, path, "commands", value="\n".join(lines)))
        except Exception as error:
            gaps.add(crashed(error), path)
    if root:
        files = (
            SourceFile(p, form_of(p, t[:200].encode(errors="replace")), t) for p, t in texts.items()
        )
        seen += examine_files([file for file in files if file.is_parsed], root, gaps)
    return seen


def coverage_of(gaps: Gaps) -> list[Coverage]:
    return gaps.coverage(_CHECK)


def _shell_in(path: str, text: str) -> str:
    """Return a file's shell code. In a page, each line of it keeps its number."""
    if re.search(r"\.(?:ba|z)?sh$", path) or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text):
        return text
    if manifests.is_manifest(path):
        return "\n".join(command for _, command in manifests.commands_in(text))
    parts, end = [], 0
    for fence in re.finditer(_SHELL_FENCE, text) if path.lower().endswith(".md") else ():
        parts += ["\n" * text.count("\n", end, fence.start(1)), fence[1]]
        end = fence.end(1)
    return "".join(parts)
