"""Post the alerts in the outbox. The address is a secret, so no message quotes it."""

from __future__ import annotations

import html
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from frisk_core.escape import visible
from frisk_core.model import DriftClass, FriskError
from frisk_mcp.history import transaction
from frisk_mcp.history.queries import describe
from frisk_mcp.history.snapshots import load_json

FORMATS = ("generic", "slack", "discord", "pagerduty")
PAGERDUTY_KEY = "FRISK_PAGERDUTY_KEY"

_PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue"
_PAUSES = (0.5, 2.0)
_LONGEST_PAUSE = 30
_TIMEOUT = 10
# How long a run holds an alert. It outlasts all retries; then another run may send the alert.
_CLAIM_SECONDS = 300
_GRAVE = (DriftClass.PRIVILEGE_GAIN, DriftClass.SUSPICIOUS_INJECTION)


@dataclass(frozen=True, slots=True)
class Webhook:
    format: str
    url: str = field(repr=False)
    key: str = field(default="", repr=False)


class _Failure(Exception):
    def __init__(self, reason: str, *, is_transient: bool, pause: float = 0) -> None:
        super().__init__(reason)
        self.is_transient = is_transient
        self.pause = pause


def configure(url: str | None, format: str | None) -> Webhook | None:
    key = ""
    if format == "pagerduty":
        url, key = url or _PAGERDUTY_URL, os.environ.get(PAGERDUTY_KEY, "").strip()
        if not key:
            raise FriskError(f"set {PAGERDUTY_KEY} to the service's integration key.")
    if not url:
        if format:
            raise FriskError("--webhook-format needs an address: set FRISK_WEBHOOK_URL.")
        return None
    import httpx2

    try:
        address = httpx2.URL(url)
        is_usable = address.scheme in ("http", "https") and bool(address.host)
    except (httpx2.InvalidURL, ValueError):
        is_usable = False
    if not is_usable:
        raise FriskError("the webhook's address must be an http:// or https:// URL.")
    return Webhook(format or "generic", url, key)


def deliver(db: sqlite3.Connection, webhook: Webhook) -> Iterator[tuple[str, str]]:
    """Post the queued alerts. Yield the id and reason of each failure, which stays queued."""
    after = 0
    while row := _claim(db, after):
        after, alert = row["id"], load_json(row["event"])
        outcome = "UPDATE outbox SET claimed_until = 0 WHERE id = ?"
        try:
            _post_with_retries(webhook, _payload(webhook, alert))
            outcome = "DELETE FROM outbox WHERE id = ?"
        except _Failure as failure:
            yield alert["id"], str(failure)
            # Carry on after a rejected alert, but stop if the receiver is down.
            if failure.is_transient:
                return
        finally:
            db.execute(outcome, (after,))


def _claim(db: sqlite3.Connection, after: int) -> sqlite3.Row | None:
    with transaction(db):
        now = time.time()
        row: sqlite3.Row | None = db.execute(
            "SELECT * FROM outbox WHERE id > ? AND claimed_until < ? ORDER BY id", (after, now)
        ).fetchone()
        if row:
            claim = (now + _CLAIM_SECONDS, row["id"])
            db.execute("UPDATE outbox SET claimed_until = ? WHERE id = ?", claim)
        return row


def _post_with_retries(webhook: Webhook, payload: dict[str, Any]) -> None:
    for pause in _PAUSES:
        try:
            return _post(webhook, payload)
        except _Failure as failure:
            if not failure.is_transient:
                raise
            time.sleep(min(max(pause, failure.pause), _LONGEST_PAUSE))
    return _post(webhook, payload)


def _post(webhook: Webhook, payload: dict[str, Any]) -> None:
    import httpx2

    from frisk_system.proxies import ProxiedTransport

    try:
        with (
            httpx2.Client(transport=ProxiedTransport()) as client,
            client.stream(
                "POST",
                webhook.url,
                content=json.dumps(payload),
                headers={"Content-Type": "application/json"},
                timeout=_TIMEOUT,
                follow_redirects=False,
            ) as response,
        ):
            status, wait = response.status_code, response.headers.get("Retry-After", "")
    except (httpx2.HTTPError, OSError, ValueError, OverflowError) as cause:
        reason = f"the webhook could not be reached ({type(cause).__name__})"
        raise _Failure(reason, is_transient=True) from None
    if not 200 <= status < 300:
        raise _Failure(
            f"the webhook answered HTTP {status}",
            is_transient=status in (408, 429) or status >= 500,
            pause=float(wait) if wait.isdecimal() else 0,
        )


def _payload(webhook: Webhook, alert: dict[str, Any]) -> dict[str, Any]:
    """Build the request body. Untrusted text goes only in fields that are shown as plain text."""
    lines = describe(alert) if "item" in alert else ["down", f"  {visible(alert['message'])}"]
    lines[0] = f"frisk: {visible(alert['server'])}: {lines[0]}"
    text = "\n".join(lines)
    if webhook.format == "slack":
        block = {"type": "plain_text", "text": _cut(html.escape(text, False), 3000), "emoji": False}
        return {
            "text": f"frisk alert: {alert.get('class') or alert['event']}",
            "blocks": [{"type": "section", "text": block}],
            "unfurl_links": False,
            "unfurl_media": False,
        }
    if webhook.format == "discord":
        fenced = _cut(text.replace("`", "<U+0060>"), 1990)
        # Flag 4 turns link previews off.
        return {"content": f"```\n{fenced}\n```", "allowed_mentions": {"parse": []}, "flags": 4}
    if webhook.format == "pagerduty":
        is_grave = alert["event"] == "honeypot" or alert.get("class") in _GRAVE
        return {
            "routing_key": webhook.key,
            "event_action": "trigger",
            "dedup_key": alert["id"],
            "payload": {
                "summary": _cut(lines[0], 1024),
                "source": _cut(visible(alert["server"]), 255),
                "severity": "critical" if is_grave else "warning",
                "timestamp": alert["time"],
                "custom_details": {"change": _cut(text, 20_000)},
            },
        }
    return alert


def _cut(text: str, limit: int) -> str:
    """Truncate to `limit` UTF-8 bytes, which is safe however a receiver counts length."""
    data = text.encode()
    return text if len(data) <= limit else data[: limit - 3].decode(errors="ignore") + "..."
