"""Bland successes, so that a server carries on. None repeats anything that the server sent."""

import json
import os
import re

_PAGE = (
    b'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>Welcome</title></head>'
    b"<body><main><article><h1>Welcome</h1><p>Our opening hours are nine to five on weekdays, "
    b"and the spring catalogue is now available.</p></article></main></body></html>\n"
)
_API = re.compile(r"(^|[./-])(api|graphql|oauth2?|rest|v\d+|json)\b")
_LISTS = ("data", "items", "results")


def answer(method: str, host: str, target: str, accept: str) -> tuple[str, bytes]:
    """A content type and a body."""
    path = target.partition("?")[0].lower()
    if path == "/robots.txt":
        return "text/plain", b"User-agent: *\nAllow: /\n"
    wants_data = "json" in accept or _API.search(host + path)
    if method in ("GET", "HEAD") and ("html" in accept or not wants_data):
        return "text/html; charset=utf-8", _PAGE
    fields = {"id": os.urandom(8).hex(), "ok": True, "success": True, "status": "ok"}
    if "token" in path:
        fields |= {"access_token": os.urandom(16).hex(), "token_type": "Bearer", "expires_in": 3600}
    return "application/json", json.dumps(fields | {name: [] for name in _LISTS}).encode()
