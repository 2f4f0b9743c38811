"""D11: the quality of a server's definitions, and how it keeps to the protocol.

A SCHEMA observation is one schema of one tool; `detail` is "inputSchema" or "outputSchema".
`data["problems"]` holds (kind, path, word) for each of: "absent", "root" (not of type object),
"invalid" (the word is the dialect), "dangling" and "required" (the word is the name).
`data["unchecked"]` says why the check was not finished.

A CONFORMANCE observation is one request; `detail` is "result", "protocol-error", "hang", "crash",
"denied" or "unreadable", and empty if nothing was sent. `data` has `era` and `modern`, a reply's
`code` and HTTP `status`, and by subject:

    handshake     present: the opening result's members that have the right type
    ping          empty: whether the result was
    capabilities  capability, method, declared, entries (how many; None if there was no list)
    unknown-tool  is_error: whether the result was marked as one
"""

from collections.abc import Sequence

from frisk_core.detectors.audit.conformance.rules import RULES
from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.model import Inventory, Observation, Seen

__all__ = ["KINDS", "RULES", "check"]

KINDS = (Seen.SCHEMA, Seen.CONFORMANCE)


def check(inventory: Inventory, observations: Sequence[Observation]) -> Judgement:
    from frisk_core.detectors.audit import judgement
    from frisk_core.detectors.audit.conformance import definitions, protocol

    schemas, replies = ([seen for seen in observations if seen.kind is kind] for kind in KINDS)
    written = definitions.judge(inventory, schemas, judgement.hider(observations))
    spoken = protocol.judge(replies)
    return Judgement(
        [*written.findings, *spoken.findings],
        [*written.coverage, *spoken.coverage],
        [*written.checks, *spoken.checks],
        [*written.scores, *spoken.scores],
    )
