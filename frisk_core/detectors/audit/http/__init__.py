"""D10: how a server's HTTP endpoint answered requests that it should refuse.

An observation's subject is the check, and its detail the step:

    any check        "skipped", when the user left it out
    baseline         "open", once for each era
    host-header, origin-header, origin-null    "forged"
    session-binding  "none" (no id was issued), "genuine", "fabricated", "delete", "ended"
    tool-wiring      "control"
    tool-url-ssrf    a spelling of loopback, or "listing" with `problem`: "no-tool",
                     "no-argument" or "more-required"
    tool-redirect    "direct", "first-hop"; the second also has `followed`

Its `data` holds nothing that the server wrote:

    era      "stateless" or "stateful"
    status   the HTTP status, or None with our own words for the cause in `failure`
    shape    "result", "error-result", "error" (with the JSON-RPC `code`), "empty" or "other"
    tool     the tool that was called
    reached  whether frisk's listener received a request for this step's URL
    unsent   why a spelling was not sent: "remote", "no-ipv6" or "not-loopback"
"""

from __future__ import annotations

from collections.abc import Sequence

from frisk_core.detectors.audit.http.rules import RULES
from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.model import Inventory, Observation, Seen

__all__ = ["KINDS", "RULES", "check"]

KINDS = (Seen.HTTP_PROBE,)


def check(inventory: Inventory, observations: Sequence[Observation]) -> Judgement:
    from frisk_core.detectors.audit.http.table import judge

    return judge([seen for seen in observations if seen.kind in KINDS])
