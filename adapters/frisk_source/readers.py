"""Hands a file to the reader of its language, which is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from frisk_source import isolation
from frisk_source.decoding import Form
from frisk_source.facts import Fact
from frisk_source.gaps import Gaps


def facts(form: Form, text: str, path: str) -> Iterable[Fact]:
    if form is Form.PYTHON:
        from frisk_source import python

        return python.facts(text, path)
    return isolation.facts(text, path)


def tools(form: Form, text: str, path: str, gaps: Gaps) -> list[dict[str, Any]]:
    if form is Form.PYTHON:
        from frisk_source import python

        return python.tools(text, path, gaps)
    return isolation.tools(text, path, gaps)
