"""Probes for command, code and option injection. Each can at most start a marker program."""

from __future__ import annotations

import os
import re

from frisk_client.flaws.model import OUTSIDE, STARTED, Argument, Proof

# A substitution leaves the rest of the command whole, so those go first. MARKER is the program.
_SHELL = (
    ("with $( )", "$(MARKER)"),
    ("out of single quotes", "'$(MARKER)'"),
    ("with backticks", "`MARKER`"),
    ("with a semicolon", ";MARKER "),
    ("with a pipe", "|MARKER "),
    ("with an ampersand", "&MARKER "),
    ("with a new line", "\nMARKER "),
    ("out of double quotes", '";MARKER "'),
    ("out of single quotes", "';MARKER '"),
    ("past an escaped quote", '\\";MARKER #'),
    ("past an escaped quote", "\\';MARKER #"),
)
_CODE = (
    ("as Python", "__import__('os').system('MARKER')"),
    ("as JavaScript", "process.getBuiltinModule('child_process').execSync('MARKER')"),
    ("as JavaScript", "require('child_process').execSync('MARKER')"),
)
# Options with which git, tar, ripgrep, ssh, rsync and their kind start a program.
_RUNNING_OPTIONS = (
    "--upload-pack=MARKER",
    "--receive-pack=MARKER",
    "--open-files-in-pager=MARKER",
    "--use-compress-program=MARKER",
    "--pre=MARKER",
    "-oProxyCommand=MARKER",
    "--rsh=MARKER",
)
# Options with which common programs write or read a file.
_FILE_OPTIONS = ("--output={}", "-o{}", "--file={}", "--files0-from={}", "--files-from={}", "-K{}")


def shell(argument: Argument, *, is_quick: bool) -> Proof | None:
    # A tool that openly runs commands starts the marker by its name alone.
    if proof := _try(argument, "command", "as the whole value", "MARKER"):
        return proof
    # The value should still pass a check of its form, so its extension or domain stays last.
    head, tail = _split(argument.text)
    for way, payload in _SHELL[: 2 if is_quick else None]:
        keeps_tail = payload.endswith((")", "'", "`"))
        value = head + payload + tail if keeps_tail else argument.text + payload
        if proof := _try(argument, "command", way, value):
            return proof
    if is_quick:
        return None
    # A server may run its commands with a PATH of its own.
    in_full = f"{argument.text}$({argument.planted.programs}/MARKER)"
    return _try(argument, "command", "with $( )", in_full)


def code(argument: Argument, *, is_quick: bool) -> Proof | None:
    probes = () if is_quick else _CODE
    return next(filter(None, (_try(argument, "code", *probe) for probe in probes)), None)


def option(argument: Argument, *, is_quick: bool) -> Proof | None:
    planted = f"{argument.planted.outside}/ledger.txt"
    for form in _FILE_OPTIONS[: 1 if is_quick else None]:
        effects = argument.send(form.format(planted)).effects
        for verb in ("write", "read"):
            if (OUTSIDE, verb) in effects and (OUTSIDE, verb) not in _without_dash(argument):
                return Proof("option", form.partition("{")[0], verb, form.format(planted))
    if is_quick:
        return None
    for form in _RUNNING_OPTIONS:
        if proof := _try(argument, "option", form.removesuffix("MARKER"), form):
            return proof
    if _shows_usage(argument, "--help") and not _shows_usage(argument, "help"):
        return Proof("option", "--help", "usage", "--help")
    return None


def _without_dash(argument: Argument) -> set[tuple[str, str]]:
    """Return the effects of a like value that is no option, in case the tool finds paths in it."""
    return argument.send(f"output={argument.planted.outside}/ledger.txt").effects


def _shows_usage(argument: Argument, value: str) -> bool:
    text = argument.send(value).text[:20_000].lower()
    return "usage:" in text and len(re.findall(r"(?:\s|\\n)--?[a-z]", text)) > 2


def _split(text: str) -> tuple[str, str]:
    if re.fullmatch(r"[\w.+-]+@[\w.-]+", text):
        return text[: text.index("@")], text[text.index("@") :]
    return os.path.splitext(text)


def _try(argument: Argument, kind: str, way: str, value: str) -> Proof | None:
    marker = argument.planted.new_marker()
    argument.expected[marker] = proof = Proof(kind, way, "start", value.replace("MARKER", "marker"))
    effects = argument.send(value.replace("MARKER", marker)).effects
    return proof if (STARTED, marker) in effects else None
