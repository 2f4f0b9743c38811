"""D13: risky behaviour found in a project's source code.

An observation's `subject` is the file's relative path, and its `detail` the kind of fact:
evaluation, shell, flow, address, obfuscation, secret, install-script or startup-hook. Its `value`
is the line from the fact on, with committed secrets already hidden. Its `data` has:

    line, before   where the fact is, and the text to its left
    scope, name    the enclosing function; the callee, script, variable or kind of obfuscation
    feed           download, decoded, input, unknown or constant; for a flow, environment,
                   credential-file or variable
    detail         a command line, with {} for what is not constant; decoded text; the variable or
                   file that flows; a secret's shape
    destination    a URL or host, if one is known
    requested      whether an address is used in a request
    unshipped      whether the file is a test that is neither shipped nor loaded by the server
"""

from collections.abc import Sequence

from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.detectors.audit.source.rules import RULES
from frisk_core.model import Inventory, Observation, Seen

__all__ = ["KINDS", "RULES", "check"]

KINDS = (Seen.SOURCE,)


def check(inventory: Inventory, observations: Sequence[Observation]) -> Judgement:
    from frisk_core.detectors.audit.source.findings import judge

    return judge([seen for seen in observations if seen.kind in KINDS])
