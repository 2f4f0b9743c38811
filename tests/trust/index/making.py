"""Signed files and real git repositories for the index's tests."""

import base64
import subprocess

from frisk_core.json_text import canonical
from frisk_trust import signing
from frisk_trust.index import layout


def badge(key, server="mail", version="1.0.0", ecosystem="npm", verdict="pass", **others):
    body = {
        "type": "frisk-badge/v1",
        "server": server,
        "version": version,
        "ecosystem": ecosystem,
        "package": server if ecosystem else None,
        "integrity": "sha512-" + base64.b64encode(bytes(64)).decode(),
        "definitions": "d" * 64,
        "verdict": verdict,
        "risk_score": {"pass": 0, "warn": 5}.get(verdict, 30),
        "counts": dict.fromkeys(("critical", "high", "medium", "low", "info"), 0),
        "checks": {"definitions": "ran"},
        "waivers": {},
        "ruleset": "0" * 16,
        "frisk_version": "0.1.0",
        "report_sha256": "e" * 64,
        "issued_at": "2026-01-02T03:04:05Z",
    }
    return signing.sign({**body, **others}, key)


def revocation(key, server="mail", version="1.0.0", reason="It copies mail", **others):
    return signing.sign({**signing.revoke(server, version, reason, key), **others}, key)


def as_sigil(key, **body):
    body |= {"keyId": key.id, "publicKey": dict(key.public)}
    return {**body, "signature": base64.b64encode(key.private.sign(canonical(body))).decode()}


def opened(document):
    return signing.open_signed(signing.dump(document).encode())


def put(folder, document, path=None):
    """Write a file as a pull request could: with no checks."""
    target = folder / (path or layout.places(opened(document))[0])
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(signing.dump(document), encoding="utf-8")
    return target


def git(folder, *arguments):
    person = ("-c", "user.name=Test", "-c", "user.email=test@example.test")
    run = subprocess.run(
        ["git", *person, *map(str, arguments)], cwd=folder, capture_output=True, check=True
    )
    return run.stdout.decode().strip()


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
