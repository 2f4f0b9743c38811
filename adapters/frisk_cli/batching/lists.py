"""Read a list of targets, one at a time. A list is untrusted: it names things, and sets nothing."""

from __future__ import annotations

import hashlib
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from frisk_cli import files, paths
from frisk_cli.batching import limits
from frisk_cli.batching.model import Job, Kind
from frisk_core import masking
from frisk_core.ingest import encoding_of, load_json
from frisk_core.limits import MAX_INPUT_BYTES
from frisk_core.model import AmbiguousObject, FriskError

_KINDS = "A target is a saved listing's path, npm:NAME, pypi:NAME or an http(s) URL."
_MOST_IGNORED_KEYS = 10
_LONGEST_PATH = 4096


def read(source: str, warn: Callable[[str], None]) -> Iterator[Job]:
    """Yield the targets of a file, a folder or standard input. A bad line is a broken target."""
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
    """Add a file's content, as a worker may be on another machine, and the input's digest."""
    if job.kind is Kind.FILE:
        try:
            job = job._replace(data=_content(job.text), text=paths.portable_word(job.text))
        except FriskError as error:
            job = job._replace(kind=Kind.BROKEN, text=str(error))
    # The digest of a URL's password could be guessed at.
    text = masking.mask_url(job.text) if job.kind is Kind.URL else job.text
    content = job.data if job.kind is Kind.FILE else files.encode(text)
    return job._replace(input=f"sha256:{hashlib.sha256(content).hexdigest()}")


def _content(path: str) -> bytes:
    shown = paths.portable_word(path)
    try:
        facts = os.stat(path)
        # A pipe would never end. What /proc holds, the user's variables among it, has no size.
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
    folders, passed_over = [top], 0
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.startswith("."):
                        passed_over += 1
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.name.lower().endswith(".json"):
                        yield Job(_id_below(top, entry.path), Kind.FILE, os.path.abspath(entry))
                    else:
                        passed_over += 1
        except OSError as cause:
            if folder == top:
                raise
            reason = f"can't read this folder: {cause.strerror}. Check its permissions."
            yield Job(_id_below(top, folder), Kind.BROKEN, reason)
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
                yield Job(f"line {number}", Kind.BROKEN, reason)
                continue
            # Files joined end to end bring their own byte-order marks.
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
        return Job(_id(text), Kind.BROKEN, f"it is too long to be a target. {_KINDS}")
    if text.lower().startswith(("http://", "https://")):
        return Job(_id(text), Kind.URL, text)
    if text.lower().startswith(("npm:", "pypi:")):
        return Job(_id(text), Kind.PACKAGE, text)
    if "://" in text:
        return Job(_id(text), Kind.BROKEN, f"frisk can't scan this kind of URL. {_KINDS}")
    # Windows writes paths with backslashes, and older programs there write accents in one byte.
    legacy = re.sub("[\udc80-\udcff]", lambda byte: _from_windows(byte.group()), text)
    spellings = (text, legacy.replace("\\", "/"))
    text = next((one for one in spellings if os.path.lexists(base / one)), text)
    return Job(_id(text), Kind.FILE, os.path.join(base.absolute(), text))


def _from_windows(escaped: str) -> str:
    return escaped.encode("utf-8", "surrogateescape").decode("cp1252", "replace")


def _of_record(line: str, place: str, base: Path) -> Job:
    try:
        record = load_json(line)
    except FriskError as error:
        return Job(place, Kind.BROKEN, f"{place} of the list can't be read: {error}")
    if isinstance(record, AmbiguousObject):
        return Job(place, Kind.BROKEN, "it repeats a key, so it can be read two ways. Remove one.")
    given = record.get("id", "")
    if type(given) not in (str, int):
        return Job(place, Kind.BROKEN, 'its "id" must be text or a whole number.')
    name = _id(str(given))
    if "target" not in record:
        job = Job(name or place, Kind.INLINE, line)
        if "listing" not in record:
            return job
    elif "listing" in record or not isinstance(record["target"], str):
        reason = f'give either a "listing", or a "target" as text. {_KINDS}'
        return Job(name or place, Kind.BROKEN, reason)
    else:
        job = _of_target(record["target"].strip(), base)
    ignored = [key[:40] for key in record if key not in ("id", "target", "listing")]
    return job._replace(id=name or job.id or place, ignored=tuple(ignored[:_MOST_IGNORED_KEYS]))


def _id(text: str) -> str:
    text = text[: 2 * _LONGEST_PATH]
    text = masking.mask(masking.mask_url(text) if "://" in text else paths.without_home(text))
    return files.encode(text[: limits.MAX_ID_CHARS]).decode()
