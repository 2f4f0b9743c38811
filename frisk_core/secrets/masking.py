"""Keep secrets and canaries out of reports, logs and locks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from typing import Any

from frisk_core import limits
from frisk_core.model import (
    MAYBE_SECRET,
    AmbiguousObject,
    Coverage,
    Inventory,
    Observation,
    Seen,
    Status,
)
from frisk_core.secrets import arguments, credentials
from frisk_core.secrets.credentials import PLACEHOLDER

_SHORTEST_SECRET = 6
# An equals sign or a colon, or a flag in a command line or in a list of arguments.
_BEFORE_A_VALUE = r"""[=:]["']?|: ["']|(?<![\w-])(?:-p|--?[\w-]{1,40}+(?: |["'], ?["']))"""
_WITHHELD = Coverage(
    "redaction",
    Status.FAILED,
    "some text was withheld and not assessed, because a secret could not be cut out of it",
)


def mask(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide the given values, in any encoding, and anything shaped like a credential."""
    if values := tuple(secrets):
        text = Secrets(values).hide(text)
    return credentials.mask_shapes(text)


def mask_url(url: str) -> str:
    """Hide a URL's login, and each part of its path and query that isn't plainly harmless."""
    return arguments.mask_address(url).text


def mask_command(argv: Iterable[str]) -> tuple[str, ...]:
    """Hide each part of a command line that isn't plainly harmless."""
    return tuple(word.text for word in arguments.mask_arguments(argv))


def value_text(seen: Observation) -> str:
    return seen.value if isinstance(seen.value, str) else seen.value.decode("utf-8", "replace")


def secrets_of(observations: Iterable[Observation]) -> tuple[str, ...]:
    """Return every canary and given secret. A plain setting, such as a path, is no secret."""
    found: list[str] = []
    for seen in observations:
        if seen.kind not in (Seen.DECOY_PLANTED, Seen.SECRET_GIVEN):
            continue
        value = value_text(seen)
        if (
            seen.kind == Seen.DECOY_PLANTED
            or seen.detail == MAYBE_SECRET
            or credentials.is_secret_name(seen.subject)
            or not credentials.is_plain(value)
        ):
            found.append(value)
        found += credentials.inner_secrets(value)
    return tuple(dict.fromkeys(value for value in found if len(value) >= _SHORTEST_SECRET))


class Secrets:
    """Hides the given values. A short or word-like one is hidden only where it stands alone."""

    def __init__(self, values: Iterable[str]):
        from frisk_core.secrets.canaries import Hider, searchable

        strong = []
        self._weak: list[tuple[str, str]] = []
        for value in values:
            if len(value.strip()) < _SHORTEST_SECRET or value.upper() in PLACEHOLDER:
                continue
            whole = re.escape(value) + r"(?!\w)"
            if re.fullmatch(r"[A-Z]?[a-z]{1,14}|[A-Z]{1,14}|\d{1,9}", value):
                # It may be a plain word, so hide it only after "=", ":" or a flag, or in a login.
                self._weak.append((value, f"({_BEFORE_A_VALUE}|/(?={whole}@)){whole}"))
            elif searchable(value):
                strong.append(value)
            else:
                self._weak.append((value, r"()(?<!\w)" + whole))
        self._hider = Hider(strong, PLACEHOLDER)

    @property
    def lossy(self) -> bool:
        return self._hider.lossy

    def may_be_in(self, text: str) -> bool:
        return any(value in text for value, _ in self._weak) or self._hider.suspects(text)

    def hide(self, text: str) -> str:
        text = self._hider.hide(text)
        for value, pattern in self._weak:
            if value in text:
                text = re.sub(pattern, rf"\1{PLACEHOLDER}", text)
        return text


def redact(inventory: Inventory, observations: Iterable[Observation]) -> Inventory:
    """Replace every canary and given secret, in any encoding, by a stable placeholder.

    If other text had to be removed too, the result has a failed "redaction" coverage entry.
    """
    values = secrets_of(observations)
    if not values:
        return inventory
    secrets = Secrets(values)
    if not secrets.may_be_in(all_text(inventory)):
        return inventory
    redacted: Inventory = _rewritten(inventory, secrets.hide)
    if secrets.lossy and _WITHHELD not in redacted.coverage:
        return replace(redacted, coverage=(*redacted.coverage, _WITHHELD))
    return redacted


def all_text(data: Any) -> str:
    """Join all that could carry a value: strings, keys, shadowed pairs and lists of codes."""
    return "\0".join(_texts(data))


def _texts(data: Any) -> Iterator[str]:
    pending = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += (*value, *value.values(), *getattr(value, "shadowed", ()))
        elif isinstance(value, list | tuple):
            pending += value
            if codes := _character_codes(value):
                yield codes
        elif isinstance(value, Inventory | Coverage):
            pending += (getattr(value, field.name) for field in fields(value))


def _character_codes(values: list[Any] | tuple[Any, ...]) -> str:
    if len(values) < limits.MIN_CANARY_CHARS:
        return ""
    return ",".join(str(value) for value in values if isinstance(value, int) and 0 <= value < 256)


def _rewritten(data: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(data, Status):
        return data
    if isinstance(data, str):
        return hide(data)
    if isinstance(data, dict):
        return _rewritten_object(data, hide)
    if isinstance(data, list | tuple):
        entries = [_rewritten(entry, hide) for entry in data]
        if (codes := _character_codes(data)) and hide(codes) != codes:
            entries = [PLACEHOLDER, *(entry for entry in entries if not isinstance(entry, int))]
        return entries if isinstance(data, list) else tuple(entries)
    if isinstance(data, Inventory | Coverage):
        changes = {part.name: _rewritten(getattr(data, part.name), hide) for part in fields(data)}
        return replace(data, **changes)
    return data


def _rewritten_object(data: dict[str, Any], hide: Callable[[str], str]) -> dict[str, Any]:
    """Mask an object. If two keys become equal, the earlier value is kept in `shadowed`."""
    latest: dict[str, Any] = {}
    shadowed = []
    for raw_key, value in (*getattr(data, "shadowed", ()), *data.items()):
        key = _rewritten(raw_key, hide)
        if key in latest:
            shadowed.append((key, latest[key]))
        latest[key] = _rewritten(value, hide)
    if not shadowed:
        return latest
    ambiguous = AmbiguousObject(latest)
    ambiguous.shadowed = tuple(shadowed)
    return ambiguous
