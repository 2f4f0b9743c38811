"""The files that frisk writes and reads back: locks, baselines, badges and reports."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from frisk_core import FriskError, Lock, Policy, parse, render, scan
from frisk_core.badge import Badge, Revocation, claims_of
from frisk_core.behaviour import Profile
from frisk_core.comparison.judge import compare
from frisk_core.comparison.sides import read_side, side_of
from frisk_core.ingest import load_json
from frisk_core.lock import baseline
from frisk_core.render.badge import facts_of, render_svg
from frisk_trust import signing
from fuzz.invariants import is_sound, renders
from fuzz.samples import CANARY, LISTING, TARGET, detonated, request, tagged

TRACED = (
    *(
        "frisk_core.lock",
        "frisk_core.lock.mcp_frisk",
        "frisk_core.lock.baseline",
        "frisk_core.badge",
    ),
    *("frisk_core.behaviour", "frisk_core.comparison", "frisk_trust"),
)
_NOW = "2026-01-02T03:04:05Z"
_SMALL = parse([{"name": "send_mail", "description": "Sends."}])
_REPORT = detonated([request(CANARY.encode())])


def seeds() -> Iterator[bytes]:
    profile = Profile(hosts=("a.test",), programs=("git",))
    yield tagged(0, Lock().with_server("post", parse(LISTING), TARGET, profile).dumps())
    yield tagged(0, f"frisk-lock v1\n{'a' * 64}  tool:send_mail\n")
    yield tagged(1, baseline.dumps(baseline.entry_of(f, "post") for f in scan(LISTING).findings))
    signed = {"key_id": "0" * 16, "signature": "A" * 86 + "=="}
    signed_with = {**signed, "public_key": {"kty": "OKP", "crv": "Ed25519", "x": "A" * 43}}
    yield tagged(2, claims_of(scan(LISTING, target=TARGET).to_dict(), _NOW) | signed_with)
    about = {"server": "post", "version": "1.0.0"}
    revocation = {"type": "frisk-revocation/v1", "reason": "Lost.", "revoked_at": _NOW}
    yield tagged(2, about | revocation | signed_with)
    counts = {"critical": 0, "major": 0, "minor": 1, "info": 1}
    sigil = {"type": "sigil-badge/v1", "riskScore": 95, "riskLevel": "low", "issuedAt": _NOW}
    artifact = {"type": "npm", "spec": "post@1.0.0", "integrity": "sha512-AAAA"}
    yield tagged(2, about | sigil | {"keyId": "0", "findingCounts": counts, "artifact": artifact})
    for report in (_REPORT, scan(_SMALL, target=TARGET)):
        yield tagged(3, json.loads(render(report, "json")))
        yield tagged(4, json.loads(render(report, "json")))


def check(data: bytes) -> None:
    if data:
        (_lock, _baseline, _signed, _report, _claims)[data[0] % 5](data[1:])


def _lock(data: bytes) -> None:
    try:
        lock = Lock.loads(data)
    except FriskError:
        return
    if lock.legacy is None:
        assert Lock.loads(lock.dumps().encode()).dumps() == lock.dumps()
    report = scan(_SMALL, lock=lock, name="post")
    is_sound(report)
    renders(report, len(data))


def _baseline(data: bytes) -> None:
    try:
        entries = baseline.loads(data)
    except FriskError:
        return
    assert baseline.loads(baseline.dumps(entries).encode()) == entries
    renders(scan(_SMALL, policy=Policy(baseline=entries), name="post"), len(data))


def _signed(data: bytes) -> None:
    with suppress(FriskError):
        signing.open_signed(data)
        raise AssertionError("a document that nobody signed was accepted")
    # Anybody can sign anything, so what lies behind the signature is hostile too.
    with suppress(FriskError):
        if isinstance(document := load_json(data), dict):
            with suppress(FriskError):
                Revocation.from_document(document)
            _show(document)


def _show(document: dict[str, Any]) -> None:
    badge = Badge.from_document(document)
    render_svg(badge).encode()
    assert all(text.isprintable() or not text.isascii() for _, text in facts_of(badge))


def _report(data: bytes) -> None:
    try:
        saved = read_side(data)
    except FriskError:
        return
    sides = (saved, side_of(_REPORT))
    renders(compare(*(sides if len(data) & 4 else sides[::-1])), len(data))


def _claims(data: bytes) -> None:
    with suppress(FriskError):
        _show(claims_of(signing.load_report(data), _NOW) | {"key_id": "0" * 16})
