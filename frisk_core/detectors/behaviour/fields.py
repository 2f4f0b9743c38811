"""Take a request apart into named fields, such as `body.to[].email` or `header.x-api-key`."""

from __future__ import annotations

import binascii
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from frisk_core.detectors.behaviour import limits
from frisk_core.model import Observation
from frisk_core.secrets import decoders

NAME = "name"
PATH = "path"
BODY = "body"
_MAIL_HEADER = r"(?im)^(?:to|cc|bcc|from|subject|mime-version):"

# Stands in for a value that is nested too deeply to parse.
TOO_DEEP = "(too deep)"
_LONG = "(long)"


class RequestField(NamedTuple):
    name: str
    value: str


class _Members(list[tuple[str, Any]]):
    """A JSON object as a list of pairs, which keeps every value of a repeated key."""


def raw_bytes(value: str | bytes) -> bytes:
    return value.encode("utf-8", "surrogatepass") if isinstance(value, str) else value


def headers_of(request: Observation) -> list[tuple[str, str]]:
    return [(str(name), str(value)) for name, value in request.data.get("headers", ())]


def fields_of(request: Observation) -> list[RequestField]:
    """Return up to MAX_FIELDS + 1 fields, so that the caller can tell if there were too many."""
    return list(islice(_fields(request), limits.MAX_FIELDS + 1))


def paths_in(document: Any) -> set[str]:
    """Return the field names in a JSON value, with no prefix, such as `.to[].email`."""
    return {field.name for field in _text("", json.dumps(document), 0)}


def _fields(request: Observation) -> Iterator[RequestField]:
    yield RequestField(NAME, request.subject)
    path, _, query = str(request.data.get("target", "")).partition("?")
    yield from (RequestField(PATH, unquote(step, "latin-1")) for step in path.split("/") if step)
    yield from _form("query", query, 0)
    headers = [(name.lower(), value) for name, value in headers_of(request)]
    yield from (RequestField(f"header.{name}", value) for name, value in headers if name != "host")
    if not request.value:
        return
    # Latin-1 maps each byte to one character, so binary data survives.
    body = _unzipped(raw_bytes(request.value)).decode("latin-1")
    if request.detail not in ("http", "https"):
        yield from _smtp(body)
    elif re.match(r"\s*--\S", body) and "content-disposition" in body[:1024].lower():
        yield from _multipart(body)
    elif re.fullmatch(r"[\w.%\[\]-]++=\S*+\s*", body):
        yield from _form(BODY, body.strip(), 0)
    else:
        yield from _text(BODY, body, 0)


def _unzipped(body: bytes) -> bytes:
    if not body.startswith((b"\x1f\x8b\x08", b"\x78\x9c", b"\x78\x01", b"\x78\xda")):
        return body
    return decoders.inflate(memoryview(body), limits.MAX_ANSWERS_CHARS)[0] or body


def _form(prefix: str, text: str, depth: int) -> Iterator[RequestField]:
    for key, value in parse_qsl(text, keep_blank_values=True, encoding="latin-1"):
        if value:
            yield from _member(prefix, re.sub(r"\[\d+\]", "[]", key), value, depth + 1)
        else:
            yield RequestField(prefix, key)


def _multipart(body: str) -> Iterator[RequestField]:
    boundary = body.split(None, 1)[0]
    for part in body.split(boundary):
        head, _, content = part.replace("\r\n", "\n").partition("\n\n")
        if named := re.search(r'(?i)\bname="?([^";\n]*+)', head):
            yield from _member(BODY, named[1], content.removesuffix("\n"), 1)


def _smtp(payload: str) -> Iterator[RequestField]:
    recipients = re.findall(r"(?im)^RCPT TO: *+([^\r\n]*+)", payload)
    yield from (RequestField("smtp.rcpt-to", address) for address in recipients)
    messages = re.split(r"(?im)^DATA\r?\n", payload)[1:] if recipients else []
    for message in messages:
        yield from _mail("smtp", message)
    yield from _text("payload", payload, limits.MAX_FIELD_DEPTH if messages else 0)


def _mail(prefix: str, message: str) -> Iterator[RequestField]:
    head, _, content = message.replace("\r\n", "\n").partition("\n\n")
    for name, value in re.findall(r"(?m)^([\w-]++): *+(.*+(?>\n[ \t].*+)*+)", head):
        yield RequestField(f"{prefix}.{name.lower()}", value)
    yield RequestField(prefix, content)


def _is_mail(text: str) -> bool:
    return bool(re.match(r"[\w-]++:", text)) and len(re.findall(_MAIL_HEADER, text[:8192])) > 1


def _text(name: str, text: str, depth: int) -> Iterator[RequestField]:
    """Yield a string, or the fields of the JSON or the mail that it holds."""
    if depth < limits.MAX_FIELD_DEPTH:
        for reading in (text, _from_base64(text)):
            if _is_mail(reading):
                yield from _mail(name, reading)
                return
            if documents := _json(reading):
                for document in documents:
                    yield from _node(name, document, depth + 1)
                return
    yield RequestField(name, text)


def _from_base64(text: str) -> str:
    if not re.fullmatch(r"[\w+/\r\n-]{24,}+=*+\s*+", text, re.ASCII):
        return ""
    try:
        return binascii.a2b_base64(text.replace("-", "+").replace("_", "/") + "==").decode()
    except ValueError:
        return ""


def _json(text: str) -> list[Any]:
    """Parse `text` as one JSON document or as JSON Lines. Return [] if it is neither."""
    if not text.lstrip().startswith(("{", "[")):
        return []
    for documents in ([text], text.strip().split("\n")):
        try:
            return [json.loads(one, object_pairs_hook=_Members, strict=False) for one in documents]
        except (ValueError, RecursionError):
            continue
    return []


def _member(holder: str, key: str, node: Any, depth: int) -> Iterator[RequestField]:
    if len(holder) > limits.MAX_FIELD_NAME_CHARS:
        holder = f"{holder.partition('.')[0]}.{_LONG}"
    if len(key) > limits.MAX_FIELD_NAME_CHARS:
        yield RequestField(holder, key)
        key = _LONG
    yield from _node(f"{holder}.{key}", node, depth)


def _node(name: str, node: Any, depth: int) -> Iterator[RequestField]:
    if isinstance(node, str):
        yield from _text(name, node, depth)
    elif not isinstance(node, list):
        yield RequestField(name, json.dumps(node))
    elif not node or depth >= limits.MAX_FIELD_DEPTH:
        yield RequestField(name, TOO_DEEP if node else "")
    elif isinstance(node, _Members):
        for key, value in node:
            yield from _member(name, key, value, depth + 1)
    else:
        for value in node:
            yield from _node(f"{name}[]", value, depth + 1)
