"""Runs an untrusted server with no network, a fake home, and decoys in place of secrets."""

from frisk_sandbox.session import Session, open_session

__all__ = ["Session", "open_session"]
