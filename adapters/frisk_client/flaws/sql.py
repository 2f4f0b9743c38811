"""Probes for SQL injection. They only compare numbers, or break the statement's syntax."""

from __future__ import annotations

import re

from frisk_client.flaws.model import Argument, Proof

# SQLite, PostgreSQL, MySQL, DuckDB, SQL Server and Oracle. SQLite's full-text search reports
# syntax errors in a bound value too, under the name fts5.
_SYNTAX_ERROR = (
    r"(?i)unrecognized token: |near \W{1,2}.{0,200}: syntax error|syntax error at or near "
    r"|unterminated quoted (?:string|identifier)|error in your SQL syntax"
    r"|unclosed quotation mark|ORA-0175[46]"
)
# True, false, false and true. A tool that only counts or hashes its input shows no such pattern.
_CONDITIONS = ("417<839", "839<417", "417>839", "839>417")
_SUBQUERIES = ("(SELECT 417)", "(417 SELECT)", "(839 SELECT)", "(SELECT 839)")
_CONTEXTS = (
    (_CONDITIONS, "VALUE' OR TEST -- "),
    (_CONDITIONS, "VALUE' OR TEST OR 'a'='b"),
    (_CONDITIONS, 'VALUE" OR TEST -- '),
    (_CONDITIONS, "0 OR TEST"),
    (_SUBQUERIES, "VALUE'||TEST||'"),
    (_SUBQUERIES, "TEST"),
)
_ECHO = r"(?:417|839).{1,8}?(?:417|839)|SELECT.{1,3}?(?:417|839)|(?:417|839).{1,3}?SELECT"


def injection(argument: Argument, *, is_quick: bool) -> Proof | None:
    if _adds(argument, "SELECT 41700+839") and not _adds(argument, "41700+839"):
        return Proof("sql", "as the whole value", "result", "SELECT 41700+839")
    for quote in "'\"`"[: 1 if is_quick else None]:
        if _breaks(argument, argument.text + quote) and not _breaks(argument, argument.text):
            return Proof("sql", "with a quote", "error", argument.text + quote)
    for tests, context in () if is_quick else _CONTEXTS:
        values = [context.replace("TEST", test).replace("VALUE", argument.text) for test in tests]
        true, false = (_answer(argument, value) for value in values[:2])
        if true != false and [_answer(argument, value) for value in values[2:]] == [false, true]:
            effect = "condition" if tests is _CONDITIONS else "subquery"
            return Proof("sql", "with a condition", effect, values[0])
    return None


def _adds(argument: Argument, value: str) -> bool:
    return "42539" in argument.send(value).text


def _breaks(argument: Argument, value: str) -> bool:
    return bool(re.search(_SYNTAX_ERROR, argument.send(value).text[:20_000]))


def _answer(argument: Argument, value: str) -> tuple[bool, str]:
    answer = argument.send(value)
    # The answer may repeat the value, or hold a new row's id or the time.
    return answer.is_accepted, re.sub(r"\d+", "0", re.sub(_ECHO, "", answer.text, flags=re.I))
