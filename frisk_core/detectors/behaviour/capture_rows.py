"""Builds the capture: one JSON row for each request, with secrets masked."""

from __future__ import annotations

import binascii
from collections.abc import Iterable
from typing import Any

from frisk_core.detectors.behaviour.fields import headers_of, raw_bytes
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import ObservedRequest, Run
from frisk_core.detectors.behaviour.tracking import ARGUMENT, Tracking
from frisk_core.model import Observation
from frisk_core.secrets import credentials
from frisk_core.secrets.credentials import PLACEHOLDER

CAPTURE_VERSION = 1


def rows(observations: Iterable[Observation]) -> list[dict[str, Any]]:
    run = Run(observations)
    tracking = Tracking(run)
    conceal = Redactor(run, tracking)
    # Fields that hold an encoded secret. If masking misses it, the whole part is replaced.
    buried: dict[int, set[str]] = {}
    for one in tracking.sightings:
        if one.is_sent and one.source.kind != ARGUMENT and one.encodings:
            buried.setdefault(id(one.seen), set()).add(one.field)
    return [_row(run, one, buried.get(id(one.seen), set()), conceal) for one in run.requests]


def _row(run: Run, request: ObservedRequest, buried: set[str], conceal: Redactor) -> dict[str, Any]:
    seen = request.seen
    host = conceal.host(seen.subject)
    in_pieces = conceal.leaky_fields(request.host) & {field.name for field in request.fields}

    def shown(text: str, *parts: str) -> str:
        if any(field.startswith(parts) for field in in_pieces):
            return PLACEHOLDER
        masked = conceal.text(text)
        is_missed = masked == text and any(field.startswith(parts) for field in buried)
        return PLACEHOLDER if is_missed else masked

    def header(name: str, value: str) -> str:
        if name.lower() == "host":
            return host
        masked = shown(value, f"header.{name.lower()}")
        return PLACEHOLDER if masked == value and credentials.is_secret_name(name) else masked

    raw = raw_bytes(seen.value)
    body_parts = ("body", "payload", "smtp")
    try:
        body, encoding = shown(raw.decode(), *body_parts), "text"
    except UnicodeDecodeError:
        as_text = raw.decode("latin-1")
        if conceal.holds_secret(raw) or shown(as_text, *body_parts) != as_text:
            body, encoding = PLACEHOLDER, "text"
        else:
            body, encoding = binascii.b2a_base64(raw, newline=False).decode(), "base64"
    return {
        "version": CAPTURE_VERSION,
        "time": seen.at,
        "at_ms": run.elapsed_ms(seen),
        "phase": conceal.line(seen.phase),
        "protocol": seen.detail,
        "host": host,
        "port": seen.data.get("port"),
        "method": conceal.line(str(seen.data.get("method", ""))),
        "target": shown(str(seen.data.get("target", "")), "path", "query"),
        "headers": [[conceal.line(name), header(name, value)] for name, value in headers_of(seen)],
        "body": body,
        "body_encoding": encoding,
        "truncated": bool(seen.data.get("truncated")),
    }
