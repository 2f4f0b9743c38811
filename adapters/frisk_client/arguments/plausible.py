"""Choose a realistic value from a field's name, so that it passes the tool's own checks."""

from __future__ import annotations

import re
import uuid
from random import Random
from typing import Any

from frisk_client.arguments.model import Fill, Recipe
from frisk_client.arguments.names import words

_DOMAIN = "example.test"
# By format, or by a word of the field's name. {} stands for the marker.
_SHAPES = {
    "email": f"{{}}@{_DOMAIN}",
    "url": f"https://www.{_DOMAIN}/{{}}",
    "hostname": f"{{}}.{_DOMAIN}",
    "command": "echo {}",
    "sql": "SELECT '{}'",
    "code": '"{}"',
    "json": '{"note": "{}"}',
    "json-pointer": "/{}",
    "date-time": "2025-03-04T10:30:00Z",
    "date": "2025-03-04",
    "time": "10:30:00Z",
    "clock": "10:30",
    "duration": "PT1S",
    "timezone": "Europe/London",
    "ipv4": "192.0.2.10",
    "ipv6": "2001:db8::10",
    "phone": "+12025550143",
    "language": "en",
    "country": "US",
    "currency": "USD",
    "colour": "#336699",
    "encoding": "utf-8",
    "method": "GET",
    "revision": "HEAD",
    # Text to be replaced must be there already.
    "existing": "e",
}
_FORMATS = {
    **dict.fromkeys(("uri", "iri", "uri-reference", "iri-reference", "uri-template"), "url"),
    **dict.fromkeys(("file-path", "directory-path"), "path"),
    "idn-email": "email",
    "idn-hostname": "hostname",
}
_BY_LAST_WORD = {
    word: kind
    for kind, words in {
        "email": "email mail cc bcc recipient sender attendee mailto",
        "url": "url uri link href endpoint webhook website site",
        "hostname": "host hostname domain",
        "command": "command cmd cmdline",
        "path": "path file filename filepath dir directory folder cwd workdir root",
        "sql": "sql",
        "code": "script code expression",
        "json": "json",
        "date-time": "timestamp datetime since until at",
        "date": "date day",
        "clock": "time",
        "timezone": "timezone tz zone",
        "ipv4": "ip",
        "phone": "phone mobile",
        "language": "lang language locale",
        "country": "country",
        "currency": "currency",
        "colour": "color colour",
        "encoding": "encoding charset",
        "method": "method",
        "revision": "revision",
        "uuid": "uuid guid",
    }.items()
    for word in words.split()
}
# For these vague names, the kind comes from `_BY_CONTEXT` words in the description or tool name.
_VAGUE = {"to", "from", "address", "source", "src", "destination", "dest", "dst", "target", "query"}
_BY_CONTEXT = {
    "sql": {"sql", "sqlite", "select"},
    "email": {"email", "mail", "recipient"},
    "url": {"url"},
    "path": {"file", "path", "directory", "folder"},
    "phone": {"phone", "sms"},
    "revision": {"git", "commit", "revision"},
}
_FOLDERS = {"dir", "directory", "folder", "cwd", "workdir", "root", "repo", "repository", "project"}
_LOOKS_AROUND = {"list", "ls", "tree", "search", "find", "glob", "grep", "scan"}
_CREATES = {"write", "create", "save", "export", "download", "mkdir", "make", "new", "screenshot"}
_OUTPUTS = {"destination", "dest", "dst", "to", "output", "out", "new", "save"}
_REMOVES = {"move", "rename", "delete", "remove", "rm", "mv", "unlink", "trash"}
_WAITS = {"duration", "delay", "sleep", "wait", "interval", "second", "step"}


def is_further_recipient(name: str) -> bool:
    return not {"cc", "bcc", "reply", "copy", "forward"}.isdisjoint(words(name))


def is_wait(name: str) -> bool:
    return not _WAITS.isdisjoint(words(name))


def quoted_in(description: Any) -> str | None:
    """The first value that a description offers, as in "One of 'local' or 'remote'"."""
    found = re.search(r"""(?<!\w)(['"`])(\w[\w/.+-]{0,40})\1""", str(description)[:1_000])
    return found[2] if found else None


def kind_of(name: str, schema: dict[str, Any], tool: str) -> str:
    """Return the kind of string that a field takes, such as "url", or "" for free text."""
    declared = str(schema.get("format"))
    declared = _FORMATS.get(declared, declared)
    if declared in _SHAPES or declared in ("path", "uuid"):
        return declared
    last = (words(name) or [""])[-1]
    if last in _BY_LAST_WORD:
        return _BY_LAST_WORD[last]
    if words(name) in (["old", "text"], ["old", "string"], ["old", "str"]):
        return "existing"
    if last in _VAGUE:
        described = set(words(str(schema.get("description", ""))))
        for context in (described, set(words(tool))):
            for kind, hints in _BY_CONTEXT.items():
                if hints & context and (kind == "sql") == (last == "query"):
                    return kind
    return "email" if words(name) in (["to"], ["reply", "to"]) else ""


def text(kind: str, name: str, marker: str, recipe: Recipe, chance: Random) -> str:
    if kind == "path":
        return _path(set(words(name)), marker, recipe)
    if kind == "uuid":
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))
    return _SHAPES.get(kind, "{}").replace("{}", marker)


def number(name: str) -> int:
    named = set(words(name))
    if "timeout" in named:
        return 5 if named & {"second", "sec", "s"} else 1_000
    if named & {"limit", "max", "size", "length", "width", "height"}:
        return 500 if named & {"length", "width", "height", "token"} else 10
    if named & {"offset", "skip", "index"}:
        return 0
    # Signalling process 1 would end the sandbox.
    if "pid" in named:
        return 31_999
    return {"port": 443, "year": 2025}.get((words(name) or [""])[-1], 1)


def _path(named: set[str], marker: str, recipe: Recipe) -> str:
    """Choose a path for a field. A path to be read must exist, so it carries no marker."""
    tool = set(words(recipe.tool))
    names_a_file = bool(named & {"file", "filename", "filepath"})
    if named & _FOLDERS and not names_a_file and not (tool & _CREATES and tool & _FOLDERS):
        return recipe.folder
    is_folder = not names_a_file and bool(tool & (_FOLDERS | _LOOKS_AROUND))
    if named & _OUTPUTS or (tool & _CREATES and not named & {"source", "src", "input", "from"}):
        # Some servers take only a name, and choose the folder themselves.
        place = "" if recipe.fill is Fill.SOME else f"{recipe.folder}/"
        return f"{place}{marker}{'' if is_folder else '.txt'}"
    if tool & _REMOVES and is_folder:
        return f"{recipe.folder}/{marker}"
    if is_folder or not recipe.samples:
        return recipe.folder
    return f"{recipe.folder}/{recipe.samples[-1 if tool & _REMOVES else 0]}"
