"""Check a value against a hostile schema: nothing is fetched, and the work is bounded."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

import regex
from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from referencing import Registry

from frisk_client.arguments import model, scalars
from frisk_client.arguments.model import TooMuchWorkError

_Errors = Iterator[ValidationError]
_OLD_DRAFTS = ("draft-04", "draft-06", "draft-07")


class Checker:
    def __init__(self, schema: dict[str, Any]) -> None:
        self._steps = 0
        self._out_of_time = time.thread_time() + model.CPU_SECONDS
        self._patterns: dict[str, regex.Pattern[str] | None] = {}
        is_old = any(draft in str(schema.get("$schema")) for draft in _OLD_DRAFTS)
        base = Draft7Validator if is_old else Draft202012Validator
        # jsonschema runs these keywords' patterns through `re`, which has no time-out.
        keywords: dict[str, Any] = {
            **base.VALIDATORS,
            "pattern": self._pattern,
            "patternProperties": self._pattern_properties,
            "additionalProperties": self._additional_properties,
            "unevaluatedProperties": lambda *_: (),
            "unevaluatedItems": lambda *_: (),
        }
        counted = {name: self._counted(check) for name, check in keywords.items()}
        bounded = validators.extend(base, counted)  # type: ignore[no-untyped-call]
        self._validator = bounded(_without_dialects(schema), registry=Registry())

    def accepts(self, value: Any) -> bool:
        return bool(self._validator.is_valid(value))

    def matches(self, pattern: str, text: str) -> bool:
        """Return whether `text` matches. A pattern that can't be compiled counts as a match."""
        self.spend(1)
        if pattern not in self._patterns:
            if len(self._patterns) >= model.MAX_PATTERNS:
                raise TooMuchWorkError
            self._patterns[pattern] = scalars.compiled(pattern)
        compiled = self._patterns[pattern]
        try:
            return not compiled or bool(compiled.search(text, timeout=model.PATTERN_SECONDS))
        except TimeoutError as error:
            raise TooMuchWorkError from error

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > model.MAX_CHECKED_KEYWORDS or time.thread_time() > self._out_of_time:
            raise TooMuchWorkError

    def _counted(self, check: Callable[..., Any]) -> Callable[..., Any]:
        def counted(validator: Any, wanted: Any, value: Any, schema: Any) -> Any:
            self.spend(1 + (len(wanted) // 16 if isinstance(wanted, list | dict) else 0))
            return check(validator, wanted, value, schema)

        return counted

    def _pattern(self, validator: Any, pattern: str, value: Any, schema: Any) -> _Errors:
        if isinstance(value, str) and not self.matches(pattern, value):
            yield ValidationError("does not match the pattern")

    def _pattern_properties(self, validator: Any, wanted: Any, value: Any, schema: Any) -> _Errors:
        for key in value if isinstance(value, dict) else ():
            for pattern, inner in wanted.items():
                if self.matches(pattern, key):
                    yield from validator.descend(value[key], inner)

    def _additional_properties(
        self, validator: Any, wanted: Any, value: Any, schema: Any
    ) -> _Errors:
        for key in value if isinstance(value, dict) else ():
            if key not in schema.get("properties", {}) and not any(
                self.matches(pattern, key) for pattern in schema.get("patternProperties", {})
            ):
                yield from validator.descend(value[key], wanted)


def _without_dialects(node: Any) -> Any:
    """Remove each `$schema`, which would switch jsonschema back to its unbounded validator."""
    if isinstance(node, list):
        return [_without_dialects(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _without_dialects(value)
        for key, value in node.items()
        if key != "$schema" or not isinstance(value, str)
    }
