"""Stream the targets of a list. A list is untrusted, so it can name targets but set no options."""

from __future__ import annotations

import hashlib
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from frisk_core.ingest import encoding_of, load_json
from frisk_core.limits import MAX_INPUT_BYTES
from frisk_core.model import AmbiguousObject, FriskError
from frisk_core.secrets import masking
from frisk_mcp import skills
from frisk_mcp.batch import model
from frisk_mcp.batch.model import Job, JobKind
from frisk_mcp.servers import BUNDLE_SUFFIXES, is_skill_path
from frisk_system import files

_KINDS = (
    "A target is the path of a saved listing or a skill, npm:NAME, pypi:NAME or an http(s) URL."
)
_MOST_IGNORED_KEYS = 10
_LONGEST_PATH = 4096


def read(source: str, warn: Callable[[str], None]) -> Iterator[Job]:
    """Yield a job for each target in a file, folder or stdin. A bad line gives a BROKEN job."""
    try:
        if source == files.STDIN:
            yield from _of_lines(sys.stdin.fileno(), Path())
        elif os.path.isdir(source):
            yield from _of_folder(source, warn)
        else:
            yield from _of_lines(source, Path(source).parent if os.path.isfile(source) else Path())
    except OSError as cause:
        raise FriskError(f"can't read {source}: {cause.strerror}. Check the path.") from cause


def loaded(job: Job) -> Job:
    """Return the job with its input digest and any file's content, as a worker may be remote."""
    if job.kind is JobKind.FILE:
        try:
            job = job._replace(data=_content(job.text), text=files.portable_word(job.text))
        except FriskError as error:
            job = job._replace(kind=JobKind.BROKEN, text=str(error))
    if job.kind is JobKind.SKILL:
        return job._replace(input=f"sha256:{_digest_of_skill(Path(job.text))}")
    # Mask the URL before hashing it, or its password could be brute-forced from the digest.
    text = masking.mask_url(job.text) if job.kind is JobKind.URL else job.text
    content = job.data if job.kind is JobKind.FILE else files.encode(text)
    return job._replace(input=f"sha256:{hashlib.sha256(content).hexdigest()}")


def _digest_of_skill(path: Path) -> str:
    from frisk_source.skill_files import read_files

    with suppress(FriskError):
        content = ascii(read_files(path)[:2]).encode() if path.is_dir() else _content(str(path))
        return hashlib.sha256(content).hexdigest()
    # The worker reports why it can't be read.
    return hashlib.sha256(b"").hexdigest()


def _content(path: str) -> bytes:
    shown = files.portable_word(path)
    try:
        facts = os.stat(path)
        # A pipe could block for ever. Files in /proc, such as the user's environment, have size 0.
        if not stat.S_ISREG(facts.st_mode) or not facts.st_size:
            raise FriskError(f"{shown} is empty, or is not a regular file. {_KINDS}")
        if facts.st_size > MAX_INPUT_BYTES:
            raise FriskError(f"{shown} is over the limit of {MAX_INPUT_BYTES >> 20} MiB. Split it.")
        with open(path, "rb") as file:
            return file.read(facts.st_size)
    except OSError as cause:
        raise FriskError(f"can't read {shown}: {cause.strerror}. {_KINDS}") from cause
    except ValueError as cause:
        raise FriskError(f"no file can have this name. {_KINDS}") from cause


def _of_folder(top: str, warn: Callable[[str], None]) -> Iterator[Job]:
    if skills.is_whole(Path(top)):
        yield Job(_id(Path(top).resolve().name), JobKind.SKILL, os.path.abspath(top))
        return
    folders, passed_over = [top], 0
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.startswith("."):
                        passed_over += 1
                    elif skills.is_whole(Path(entry)) or entry.name.endswith(BUNDLE_SUFFIXES):
                        yield Job(_id_below(top, entry.path), JobKind.SKILL, os.path.abspath(entry))
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.name.lower().endswith(".json"):
                        yield Job(_id_below(top, entry.path), JobKind.FILE, os.path.abspath(entry))
                    else:
                        passed_over += 1
        except OSError as cause:
            if folder == top:
                raise
            reason = f"can't read this folder: {cause.strerror}. Check its permissions."
            yield Job(_id_below(top, folder), JobKind.BROKEN, reason)
    if passed_over:
        warn(f"entries of {top} passed over, as they are hidden or not .json: {passed_over:,}")


def _id_below(top: str, path: str) -> str:
    return _id(Path(path).relative_to(top).as_posix())


def _of_lines(source: str | int, base: Path) -> Iterator[Job]:
    with open(source, "rb", closefd=isinstance(source, str)) as file:
        encoding = encoding_of(file.peek(4)[:4])
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        lines = io.TextIOWrapper(file, encoding, errors)
        number, is_first = 0, True
        while line := lines.readline(MAX_INPUT_BYTES):
            number += 1
            if len(line) == MAX_INPUT_BYTES and not line.endswith("\n"):
                if "\0" in line:
                    _refuse_other_files(line)
                while line and not line.endswith("\n"):
                    line = lines.readline(io.DEFAULT_BUFFER_SIZE)
                reason = f"it is over the limit of {MAX_INPUT_BYTES >> 20} MiB. Split it."
                yield Job(f"line {number}", JobKind.BROKEN, reason)
                continue
            # Concatenated files can have a byte-order mark on any line.
            line = line.lstrip("\ufeff").strip()
            if not line or line.startswith(("#", "// ")):
                continue
            if is_first:
                _refuse_other_files(line)
                is_first = False
            if re.match(r'\{\s*(?:"|\}|$)', line):
                yield _of_record(line, f"line {number}", base)
            else:
                yield _of_target(_without_comment(line, base), base)


def _refuse_other_files(first: str) -> None:
    if "\0" in first:
        raise FriskError("the list is not a text file. Unpack it, or save it as UTF-8.")
    if re.match(r'\{$|\[\s*(?:[{"]|$)', first):
        raise FriskError(
            "the list is one JSON document, and not a target a line. Use `frisk scan --file` for "
            "a listing, or turn an array into lines with `jq -c '.[]'`."
        )


def _without_comment(line: str, base: Path) -> str:
    if quoted := re.fullmatch(r"""(?:"([^"]+)"|'([^']+)')(?:\s+#.*)?""", line):
        return quoted[1] or quoted[2]
    comment = re.search(r"\s#", line)
    is_a_name = comment and os.path.lexists(base / line)
    return line[: comment.start()].rstrip() if comment and not is_a_name else line


def _of_target(text: str, base: Path) -> Job:
    if len(text) > _LONGEST_PATH:
        return Job(_id(text), JobKind.BROKEN, f"it is too long to be a target. {_KINDS}")
    if text.lower().startswith(("http://", "https://")):
        return Job(_id(text), JobKind.URL, text)
    if text.lower().startswith(("npm:", "pypi:")):
        return Job(_id(text), JobKind.PACKAGE, text)
    if "://" in text:
        return Job(_id(text), JobKind.BROKEN, f"frisk can't scan this kind of URL. {_KINDS}")
    if re.search("[\udc80-\udcff]", text) and not os.path.lexists(base / text):
        return Job(_id(text), JobKind.BROKEN, "its line is not UTF-8 text; save the list as UTF-8.")
    path = os.path.join(base.absolute(), text)
    # A line is one target, so it can't have just any folder read.
    is_skill = skills.is_whole(Path(path)) if os.path.isdir(path) else is_skill_path(path)
    return Job(_id(text), JobKind.SKILL if is_skill else JobKind.FILE, path)


def _of_record(line: str, place: str, base: Path) -> Job:
    try:
        record = load_json(line)
    except FriskError as error:
        return Job(place, JobKind.BROKEN, f"{place} of the list can't be read: {error}")
    if isinstance(record, AmbiguousObject):
        return Job(
            place, JobKind.BROKEN, "it repeats a key, so it can be read two ways. Remove one."
        )
    given = record.get("id", "")
    if type(given) not in (str, int):
        return Job(place, JobKind.BROKEN, 'its "id" must be text or a whole number.')
    name = _id(str(given))
    if "target" not in record:
        job = Job(name or place, JobKind.INLINE, line)
        if "listing" not in record:
            return job
    elif "listing" in record or not isinstance(record["target"], str):
        reason = f'give either a "listing", or a "target" as text. {_KINDS}'
        return Job(name or place, JobKind.BROKEN, reason)
    else:
        job = _of_target(record["target"].strip(), base)
    ignored = [key[:40] for key in record if key not in ("id", "target", "listing")]
    return job._replace(id=name or job.id or place, ignored=tuple(ignored[:_MOST_IGNORED_KEYS]))


def _id(text: str) -> str:
    text = text[: 2 * _LONGEST_PATH]
    text = masking.mask(masking.mask_url(text) if "://" in text else files.without_home(text))
    return files.encode(text[: model.MAX_ID_CHARS]).decode()
