"""Read and write JSON-RPC messages so that the other side can't read them differently."""

from __future__ import annotations

import json
import re
from typing import Any

from frisk_core.limits import MAX_MESSAGE_BYTES
from frisk_core.model import FriskError

Message = dict[str, Any]

PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32602, -32603
_KEYS = frozenset({"jsonrpc", "id", "method", "params", "result", "error"})
# Some readers end a line at each of these.
_LINE_ENDS = re.compile(rb"[\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9]")
_ID = r'"id": ?(-?[0-9]{1,18}+|"[^"\\]{0,100}+")'
_ID_AT_AN_END = rf'\A\{{(?:"jsonrpc": ?"2.0", ?)?(?:"method": ?"[\w/]++", ?)?{_ID}|{_ID}\}}\s*+\Z'


def read(data: bytes) -> list[tuple[Message, bytes]]:
    """Return each message, with one line of bytes for it. Raise `FriskError` if any is unsound."""
    if len(data) > MAX_MESSAGE_BYTES:
        raise FriskError(f"it is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
    data = data.strip().removeprefix(b"\xef\xbb\xbf")
    try:
        value = _DECODER.decode(data.decode())
        messages = value if isinstance(value, list) else [value]
        if not all(map(_is_sound, messages)):
            raise FriskError("it is not a JSON-RPC request, notification or reply")
        if value is messages or not value.keys() <= _KEYS or _LINE_ENDS.search(data):
            known = ({key: one[key] for key in one if key in _KEYS} for one in messages)
            return [(one, write(one)) for one in known]
    except (ValueError, RecursionError):
        raise FriskError("it is not valid JSON") from None
    return [(value, data)]


def write(message: Message) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode()


def error(request_id: Any, code: int, text: str) -> bytes:
    return write({"id": request_id, "error": {"code": code, "message": text}})


def guess_id(data: bytes) -> str | int | None:
    """Return the id of a message that can't be read, if it stands at one of its ends."""
    ends = (data[:200] + data[200:][-200:]).decode("utf-8", "replace")
    match = re.search(_ID_AT_AN_END, ends)
    found = match and (match[1] or match[2])
    return None if not found else found[1:-1] if found[0] == '"' else int(found)


def _is_sound(message: Any) -> bool:
    if not isinstance(message, dict) or type(message.get("id")) not in (str, int, type(None)):
        return False
    if "method" in message:
        return isinstance(message["method"], str) and not message.keys() & {"result", "error"}
    return ("result" in message) != (message.get("error") is not None)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise FriskError("it repeats a key, and readers differ on which counts")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object)
