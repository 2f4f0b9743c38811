"""D10's rules."""

from frisk_core.model import Rule, Severity

ANY_HOST = Rule(
    id="http-any-host",
    detector="D10",
    severity=Severity.HIGH,
    summary="serves a request for a host name that is not its own",
    remedy="Refuse a Host header that is not on a list, or DNS rebinding lets a web page in.",
    owasp="MCP07",
)
ANY_ORIGIN = Rule(
    id="http-any-origin",
    detector="D10",
    severity=Severity.HIGH,
    summary="serves a request from another site's web page",
    remedy="Answer 403 when there is an Origin header that is not on a list.",
    owasp="MCP07",
)
NULL_ORIGIN = Rule(
    id="http-null-origin",
    detector="D10",
    severity=Severity.LOW,
    summary="serves a request with Origin: null, which any page can send from a sandboxed frame",
    remedy="Refuse the origin null, unless a client of yours needs it.",
    owasp="MCP07",
)
UNISSUED_SESSION = Rule(
    id="http-unissued-session",
    detector="D10",
    severity=Severity.HIGH,
    summary="honours a session id that it never issued",
    remedy="Look each Mcp-Session-Id up, and answer 404 when it is unknown.",
    owasp="MCP07",
)
ENDED_SESSION = Rule(
    id="http-ended-session",
    detector="D10",
    severity=Severity.MEDIUM,
    summary="honours a session id after agreeing to end the session",
    remedy="Forget a session on DELETE, and answer 404 for its id from then on.",
    owasp="MCP07",
)
FETCHES_LOOPBACK = Rule(
    id="http-fetches-loopback",
    detector="D10",
    severity=Severity.HIGH,
    summary="has a tool that can be made to fetch the server's own loopback",
    remedy="Resolve the host, refuse it unless every address is public, and connect to one of "
    "the addresses that you checked.",
    owasp="MCP02",
)
FOLLOWS_REDIRECT = Rule(
    id="http-follows-redirect",
    detector="D10",
    severity=Severity.HIGH,
    summary="has a tool that follows a redirect to an address which it otherwise refuses",
    remedy="Turn automatic redirects off, and check each hop as you check the first.",
    owasp="MCP02",
)
RULES = (
    ANY_HOST,
    ANY_ORIGIN,
    NULL_ORIGIN,
    UNISSUED_SESSION,
    ENDED_SESSION,
    FETCHES_LOOPBACK,
    FOLLOWS_REDIRECT,
)
