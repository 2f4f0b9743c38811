"""D7: addresses in a server's OAuth metadata that would turn a client's login against its user.

A client fetches these addresses, or hands them to the program that opens the browser. An
observation's subject is the field, its value the address, and its `data` has the `Network` of
the address and of the server.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from frisk_core.detectors.evidence import finding
from frisk_core.model import SERVER_ITEM, Finding, Network, Observation, Rule, Seen, Severity
from frisk_core.secrets import masking

UNSAFE_ADDRESS = Rule(
    id="oauth-unsafe-address",
    detector="D7",
    severity=Severity.HIGH,
    summary="the server's OAuth metadata sends clients to a program or to a private address",
    remedy="Do not log in to this server, or add it to a client.",
    owasp="MCP07",
)
MALFORMED = Rule(
    id="oauth-malformed-metadata",
    detector="D7",
    severity=Severity.MEDIUM,
    summary="the server's OAuth metadata is malformed, or names an unencrypted address",
    remedy="Ask the server's operator to publish valid metadata, with https:// addresses.",
    owasp="MCP07",
)
RULES = (UNSAFE_ADDRESS, MALFORMED)

# Some clients open the browser through a shell, which would run these.
_SHELL_SYNTAX = r"\$\(|[`\"|<>^\x00-\x1f]"
_NETWORK_NAMES = {
    Network.PRIVATE: "a private network",
    Network.LOOPBACK: "the user's own machine",
    Network.LINK_LOCAL: "a link-local or cloud metadata address",
}


def check(observations: Sequence[Observation]) -> Iterator[Finding]:
    for seen in observations:
        if seen.kind is Seen.OAUTH_METADATA and (found := problem(seen)):
            shown = masking.mask(masking.value_text(seen), masking.secrets_of(observations))
            yield finding(found[0], SERVER_ITEM, seen.subject, found[1], shown)


def problem(seen: Observation) -> tuple[Rule, str] | None:
    """Return the rule that an address breaks, and a message that quotes none of it."""
    field, url = seen.subject, masking.value_text(seen)
    scheme = re.match(r"\s*+([A-Za-z][\w+.-]*+):(?!\d++(?:/|$))|\\\\", url)
    if scheme and (scheme[1] or "").lower() not in ("http", "https"):
        return UNSAFE_ADDRESS, f"{field} is not a web address, so opening it may start a program"
    if re.search(_SHELL_SYNTAX, url.strip()):
        return UNSAFE_ADDRESS, f"{field} holds shell syntax"
    network, own = seen.data.get("network"), seen.data.get("server", Network.PUBLIC)
    # A company's own server may use its own identity provider, and so may one on this machine.
    if network is not None and network > own:
        return UNSAFE_ADDRESS, f"{field} points at {_NETWORK_NAMES[network]}"
    if network is None or not scheme or re.search(r"[\s\\]", url) or "@" in urlsplit(url).netloc:
        return MALFORMED, f"{field} is missing, or is not a valid address"
    if url.lower().startswith("http:") and network != Network.LOOPBACK:
        return MALFORMED, f"{field} is not encrypted"
    return None
