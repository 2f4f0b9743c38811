"""Runs an untrusted server with no network, a fake home, and decoys in place of secrets."""
