"""Write reports to standard output, and all other messages, escaped, to standard error."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from typing import TextIO

from frisk_core.escape import visible, without_ci_commands
from frisk_core.model import FriskError
from frisk_core.secrets.masking import mask


def prepare_streams() -> None:
    """Replace missing streams with the null device, and escape text that can't be encoded."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_color(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def write_text(text: str) -> None:
    """Write for a person, in the terminal's own encoding."""
    text, encoding = without_ci_commands(text), sys.stdout.encoding or "utf-8"
    try:
        data = text.encode(encoding)
    except UnicodeEncodeError:
        data = text.translate(_PLAIN_PUNCTUATION).encode(encoding, "backslashreplace")
    _write(data)


_PLAIN_PUNCTUATION = str.maketrans({"│": "|", "›": ">", "·": "-", "…": "~", "─": "-", "—": "-"})


def write_data(text: str) -> bool:
    """Write for a program, in UTF-8. Return whether anybody is still reading."""
    return _write(without_ci_commands(text).encode("utf-8", "backslashreplace"))


def _write(data: bytes) -> bool:
    """Write to stdout. A closed pipe returns False, so the exit code still gives the verdict."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as cause:
        discard(sys.stdout)
        if not isinstance(cause, BrokenPipeError):
            raise FriskError(f"can't write to standard output: {cause.strerror}") from cause
        return False
    return True


def discard(stream: TextIO) -> None:
    """Redirect a broken stream to the null device, or the last flush would change the exit code."""
    with contextlib.suppress(OSError), open(os.devnull, "w") as nothing:
        os.dup2(nothing.fileno(), stream.fileno())


def write_error_stream(text: str) -> None:
    try:
        sys.stderr.write(without_ci_commands(text))
        sys.stderr.flush()
    except OSError:
        discard(sys.stderr)


def say(message: str) -> None:
    """Print to stderr. Later lines are indented, so quoted text can't pose as frisk's own."""
    lines = (visible(line) for line in message.split("\n"))
    write_error_stream("frisk: " + "\n  ".join(lines) + "\n")


def error(message: str) -> None:
    say(f"error: {mask(message)}")


def agrees(question: str) -> bool:
    """Ask the user, and raise `FriskError` if there is no terminal to ask on."""
    if not sys.stdin.isatty():
        raise FriskError(
            "there is no terminal to ask on. Read the above, then run again with --yes."
        )
    write_error_stream(f"{visible(question)} [y/N] ")
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")
