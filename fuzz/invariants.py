"""What must hold of every report, whatever went in."""

import json
import re
from typing import Any

from frisk_core import Report, Status, Verdict, render

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def is_sound(report: Report) -> None:
    failed = [entry.reason for entry in report.coverage if entry.status is Status.FAILED]
    assert not [reason for reason in failed if re.match(r"the \w+ raised \w+", reason)], failed
    assert not failed or report.verdict in (Verdict.FAIL, Verdict.INCONCLUSIVE), report.verdict


def renders(report: Any, turn: int) -> str:
    """Try one format a turn: all four would take most of the fuzzer's time."""
    format = ("human", "json", "sarif", "html")[turn % 4]
    text = render(report, format)
    if format in ("json", "sarif"):
        json.loads(text.encode(), parse_constant=_refuse)
    else:
        text.encode()
        assert not re.search(_CONTROLS, text), f"a control character in the {format} format"
    return text


def _refuse(constant: str) -> None:
    raise AssertionError(f"{constant} is not JSON")
