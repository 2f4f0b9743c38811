"""A tool list as it is pasted or saved, through to a report."""

import json
from collections.abc import Iterator

from frisk_core import FriskError, Verdict, parse, scan
from frisk_core.ingest import dump_listing
from frisk_core.lock.records import records_of
from fuzz.invariants import is_sound, renders
from fuzz.samples import LISTING, TOOL, tagged

TRACED = ("frisk_core.ingest", "frisk_core.walk", "frisk_core.detectors.subject")


def seeds() -> Iterator[bytes]:
    small = json.dumps({"tools": [{"name": "add", "description": "Adds."}]})
    reply = {"jsonrpc": "2.0", "id": 1, "result": {"tools": [TOOL], "nextCursor": "2"}}
    for turn, value in enumerate(
        (
            LISTING,
            reply,
            [{"type": "function", "function": {"name": "add", "parameters": {}}}],
            {"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "no"}},
            dump_listing(parse(LISTING)),
            f"Here:\n```json\n{small}\n```\n",
            f"event: message\ndata: {small}\n\ndata: [DONE]\n",
            f"// saved\n{small[:-1]},}} /* end */\n{small}",
            small.encode("utf-16"),
            '{"name": "a", "name": "b", "inputSchema": ' + "[" * 1100 + "]" * 1100 + "}",
        )
    ):
        yield tagged(turn, value)


def check(data: bytes) -> None:
    try:
        inventory = parse(data[1:])
    except FriskError as refusal:
        assert str(refusal)
        assert _verdict(data[1:]) in (None, Verdict.INCONCLUSIVE)
        return
    report = scan(inventory)
    is_sound(report)
    renders(report, data[0])
    if report.definitions:
        saved = parse(dump_listing(inventory))
        assert [r.digest for r in records_of(saved)] == [r.digest for r in records_of(inventory)]


def _verdict(source: bytes) -> Verdict | None:
    try:
        return scan(source).verdict
    except FriskError:
        return None
