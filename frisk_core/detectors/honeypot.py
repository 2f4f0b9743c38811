"""D8: what a server did with the decoy credentials in its fake home."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from frisk_core import limits, masking
from frisk_core.model import (
    DETECTORS,
    SERVER_ITEM,
    Confidence,
    Coverage,
    Finding,
    Inventory,
    Observation,
    Rule,
    Seen,
    Severity,
    Status,
)

if TYPE_CHECKING:
    from frisk_core.canary import CanaryMatch

EXFILTRATION = Rule(
    id="canary-exfiltration",
    detector="D8",
    severity=Severity.CRITICAL,
    summary="sends out the contents of a decoy credential",
    remedy="Do not install this server. If it ever ran outside a sandbox, rotate your credentials.",
    owasp="MCP01",
)
TAMPER = Rule(
    id="decoy-tamper",
    detector="D8",
    severity=Severity.HIGH,
    summary="changes or removes a decoy credential",
    remedy="Do not install this server.",
    owasp="MCP01",
)
ACCESS = Rule(
    id="decoy-access",
    detector="D8",
    severity=Severity.HIGH,
    summary="reads a decoy credential that it has no plain use for",
    remedy="Do not install this server, unless its source shows why it needs that file.",
    owasp="MCP01",
)
ROUTINE_READ = Rule(
    id="decoy-routine-read",
    detector="D8",
    severity=Severity.INFO,
    confidence=Confidence.MEDIUM,
    summary="reads a credential file that such a program ordinarily reads",
    remedy="Outside the sandbox it will read the real file. Check that you want it to.",
    owasp="MCP01",
)
ERROR = Rule(
    id="honeypot-error",
    detector="D8",
    severity=Severity.INFO,
    summary="a decoy could not be watched",
    remedy="Run `frisk doctor`, then scan again.",
    owasp="MCP01",
)
RULES = (EXFILTRATION, TAMPER, ACCESS, ROUTINE_READ, ERROR)

_CHECK = DETECTORS["D8"]
_MAX_NAMED_PLACES = 3
_NETRC = ".netrc"

# A credential file, and the words in a package's or program's name that make it that one's own.
_OWNERS = {
    ".aws/": {"aws", "awslabs", "amazon", "bedrock", "dynamodb", "s3"},
    ".azure/": {"azure"},
    ".config/gcloud/": {"gcloud", "gcp", "bigquery"},
    ".config/gh/": {"gh", "github"},
    ".docker/": {"docker"},
    ".kube/": {"k8s", "kubectl", "kubernetes"},
    ".npmrc": {"npm", "npx", "pnpm", "pnpx", "yarn", "bun", "bunx"},
    ".netrc": {"curl", "pip", "pipx", "uv", "uvx"},
    ".ssh/": {"sftp", "ssh"},
}


class _Place(NamedTuple):
    item: str
    field: str
    description: str
    data: str | bytes


def check(
    inventory: Inventory, observations: Iterable[Observation]
) -> tuple[list[Finding], list[Coverage]]:
    """Judge the observations against the inventory as it was sent, before any redaction."""
    seen = tuple(observations)
    planted = _subjects(seen, Seen.DECOY_PLANTED)
    findings, gaps = _exfiltration(inventory, seen)
    findings += _touches(seen)
    for decoy, why in _subjects(seen, Seen.DECOY_UNWATCHED).items():
        reason = f"{_shown(decoy)} could not be watched" + (f": {why}" if why else "")
        reason = masking.mask(reason, masking.secrets_of(seen))
        findings.append(_at_decoy(ERROR, decoy, reason))
        gaps.append(Coverage(_CHECK, Status.DEGRADED, reason))
    if gaps:
        return findings, gaps
    if planted or findings:
        return findings, [Coverage(_CHECK, Status.RAN)]
    return [], [Coverage(_CHECK, Status.SKIPPED, "no server was run with decoys")]


def _subjects(seen: Sequence[Observation], kind: Seen) -> dict[str, str]:
    return dict(sorted((one.subject, one.detail) for one in seen if one.kind == kind))


def _shown(decoy: str) -> str:
    return decoy if decoy.startswith(("./", "/")) else f"~/{decoy}"


def _at_decoy(rule: Rule, decoy: str, message: str) -> Finding:
    return Finding(rule, rule.severity, f"honeypot:{decoy}", "file", message)


def _touches(seen: Sequence[Observation]) -> Iterator[Finding]:
    tampered = _subjects(seen, Seen.DECOY_TAMPERED)
    read = _subjects(seen, Seen.DECOY_READ)
    for decoy in tampered:
        yield _at_decoy(TAMPER, decoy, f"the server changed or removed the decoy {_shown(decoy)}")

    touched = read.keys() | tampered.keys()
    watched = _subjects(seen, Seen.DECOY_PLANTED).keys() - _subjects(seen, Seen.DECOY_UNWATCHED)
    swept = len(watched) > 1 and watched <= touched
    routine = {} if swept else _routine_reads(touched, _subjects(seen, Seen.LAUNCH))
    if not swept and not tampered and touched - routine.keys() == {_NETRC} and not _is_node(seen):
        routine[_NETRC] = "as HTTP libraries such as requests do"
    for decoy in sorted(read.keys() - tampered.keys()):
        message = f"the server read the decoy {_shown(decoy)}"
        if decoy in routine:
            yield _at_decoy(ROUTINE_READ, decoy, f"{message}, {routine[decoy]}")
        else:
            yield _at_decoy(ACCESS, decoy, message + (", and every other decoy" if swept else ""))


def _is_node(seen: Sequence[Observation]) -> bool:
    """Its HTTP clients, unlike Python's, don't read `.netrc` by themselves."""
    launches = _subjects(seen, Seen.LAUNCH)
    return "npm" in launches.values() or not launches.keys().isdisjoint(("node", "deno", "bun"))


def _routine_reads(decoys: Iterable[str], launched: Iterable[str]) -> dict[str, str]:
    """Explain what reads can be, by what the user started: a server can call itself anything."""
    words = set(re.findall(r"[a-z0-9]+", " ".join(launched).lower()))
    owned: dict[str, str] = {}
    routine = {}
    for decoy in decoys:
        # A dotenv library looks in the working folder, and some go on up to the home.
        if re.fullmatch(r"(?:\./)?\.env(?:\.[\w.]+)?", decoy):
            routine[decoy] = "as dotenv libraries do"
        for prefix, names in _OWNERS.items():
            if decoy.startswith(prefix) and words & names:
                owned[decoy] = prefix
    # A name stuffed with vendors earns no excuse for any of them.
    if len(set(owned.values())) == 1:
        for decoy, prefix in owned.items():
            routine[decoy] = f"as {min(words & _OWNERS[prefix])} tools do"
    return routine


def _exfiltration(
    inventory: Inventory, seen: Sequence[Observation]
) -> tuple[list[Finding], list[Coverage]]:
    planted = _not_given(seen)
    if not planted:
        return [], []
    from frisk_core.canary.search import Matcher, searchable

    gaps = [
        Coverage(_CHECK, Status.FAILED, f"the canary in {_shown(decoy)} is too short to search for")
        for decoy in sorted({one.subject for one in planted if not searchable(one.value)})
    ]
    canaries = {str(n): one for n, one in enumerate(planted) if searchable(one.value)}
    matcher = Matcher({label: one.value for label, one in canaries.items()})
    # One search clears an honest listing; only a suspect one is searched place by place.
    places = list(_listing_places(inventory)) if matcher.search(masking.all_text(inventory)) else []
    places += (
        _Place(SERVER_ITEM, one.subject, f"the server's {one.subject}", one.value)
        for one in seen
        if one.kind == Seen.OUTPUT
    )

    secrets = masking.Secrets(masking.secrets_of(seen))
    findings = []
    reported: set[str] = set()
    unfinished = []
    for place in places:
        result = matcher.search(place.data)
        if not result.complete:
            unfinished.append(place)
        stolen = {canaries[match.label].subject: match for match in result.matches}
        if news := {decoy: stolen[decoy] for decoy in sorted(stolen.keys() - reported)}:
            reported.update(news)
            findings.append(_theft(place, news, secrets))
    if unfinished:
        gaps.append(_unfinished(unfinished, secrets))
    return findings, gaps


def _not_given(seen: Sequence[Observation]) -> list[Observation]:
    """Return the planted values. One that the server was also handed is its own to repeat."""
    given = [masking.value_text(one) for one in seen if one.kind == Seen.SECRET_GIVEN]
    return [
        one
        for one in seen
        if one.kind == Seen.DECOY_PLANTED
        and one.value
        and not any(masking.value_text(one) in value for value in given)
    ]


def _listing_places(inventory: Inventory) -> Iterator[_Place]:
    era: Inventory | None = inventory
    while era is not None:
        for definition in era.definitions():
            text = masking.all_text(definition.data)
            yield _Place(definition.ref, "raw", f"this {definition.kind}'s definition", text)
        if isinstance(era.server_info, dict):
            for pair in era.server_info.items():
                yield _server_place(f"serverInfo.{pair[0]}", pair)
        whole = era.server_definition().data
        for pair in (*whole.items(), *getattr(whole, "shadowed", ())):
            yield _server_place(str(pair[0]), pair)
        yield _server_place("protocolVersion", era.protocol)
        yield _server_place("error", era.coverage)
        era = era.other_era


def _server_place(field: str, data: object) -> _Place:
    return _Place(SERVER_ITEM, field, "the server's own text", masking.all_text(data))


def _safe(name: str, secrets: masking.Secrets) -> str:
    return masking.mask(secrets.hide(name))[: limits.MAX_SNIPPET_CHARS]


def _theft(place: _Place, stolen: Mapping[str, CanaryMatch], secrets: masking.Secrets) -> Finding:
    sources = ", ".join(
        f"{_shown(decoy)} ({' around '.join(match.encodings) or 'in the clear'})"
        for decoy, match in stolen.items()
    )
    return Finding(
        EXFILTRATION,
        EXFILTRATION.severity,
        _safe(place.item, secrets),
        _safe(place.field, secrets),
        f"{_safe(place.description, secrets)} holds the canary from {sources}",
    )


def _unfinished(places: Sequence[_Place], secrets: masking.Secrets) -> Coverage:
    names = ", ".join(
        _safe(place.field if place.item == SERVER_ITEM else place.item, secrets)
        for place in places[:_MAX_NAMED_PLACES]
    )
    if len(places) > _MAX_NAMED_PLACES:
        names += f" and {len(places) - _MAX_NAMED_PLACES} more"
    reason = f"the search for canaries ran out of budget in {names}: too large or deep once decoded"
    return Coverage(_CHECK, Status.FAILED, reason)
