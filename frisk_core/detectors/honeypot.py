"""D8: what a server did with the decoys in its fake home, and which reads are routine."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from frisk_core import limits
from frisk_core.model import (
    DETECTORS,
    NO_DECOYS,
    NPM_SETTINGS,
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
from frisk_core.phrases import first_few
from frisk_core.secrets import masking

if TYPE_CHECKING:
    from frisk_core.secrets.canaries import CanaryMatch

_NETRC = ".netrc"
# Maps a credential path to the words that identify a package or program which normally reads it.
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


def without_npms_reads(seen: Iterable[Observation]) -> tuple[Observation, ...]:
    """Drop npm's reads of its own settings, which depend on the timing of its update check."""
    return tuple(one for one in seen if (one.kind, one.subject) != (Seen.DECOY_READ, NPM_SETTINGS))


def subjects_of(seen: Sequence[Observation], kind: Seen) -> dict[str, str]:
    return dict(sorted((one.subject, one.detail) for one in seen if one.kind == kind))


def touched_decoys(seen: Sequence[Observation]) -> set[str]:
    return {one.subject for one in seen if one.kind in (Seen.DECOY_READ, Seen.DECOY_TAMPERED)}


def is_sweep(seen: Sequence[Observation]) -> bool:
    watched = subjects_of(seen, Seen.DECOY_PLANTED).keys() - subjects_of(seen, Seen.DECOY_UNWATCHED)
    watched.discard(NPM_SETTINGS)
    return len(watched) > 1 and watched <= touched_decoys(seen)


def routine_reads(seen: Sequence[Observation], *, may_request: bool = True) -> dict[str, str]:
    """Return the decoys that such a server ordinarily reads, each with the reason.

    `may_request` is false if it is known that no request followed the read of `.netrc`.
    """
    if is_sweep(seen):
        return {}
    touched = touched_decoys(seen)
    routine = owned_reads(touched, subjects_of(seen, Seen.LAUNCH))
    tampered = subjects_of(seen, Seen.DECOY_TAMPERED)
    is_alone = not tampered and touched - routine.keys() == {_NETRC}
    if may_request and is_alone and not _is_node(seen):
        routine[_NETRC] = "as HTTP libraries such as requests do"
    return routine


def _is_node(seen: Sequence[Observation]) -> bool:
    """Say whether the server runs on Node, Deno or Bun, whose HTTP clients don't read `.netrc`."""
    launches = subjects_of(seen, Seen.LAUNCH)
    return "npm" in launches.values() or not launches.keys().isdisjoint(("node", "deno", "bun"))


def owned_reads(decoys: Iterable[str], launched: Iterable[str]) -> dict[str, str]:
    """Map each expected read to its reason. Trust `launched`, not the name a server claims."""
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
    # If the name matches the owners of several files that were read, none of those is excused.
    if len(set(owned.values())) == 1:
        for decoy, prefix in owned.items():
            routine[decoy] = f"as {min(words & _OWNERS[prefix])} tools do"
    return routine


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


class _Place(NamedTuple):
    item: str
    field: str
    description: str
    data: str | bytes


def check(
    inventory: Inventory, observations: Iterable[Observation], stolen: Set[str] | None = None
) -> tuple[list[Finding], list[Coverage]]:
    """Judge the observations against the inventory as it was sent, before any redaction.

    After a detonation, `stolen` names the decoys already reported, and reads are left to D9.
    """
    seen = tuple(observations)
    planted = subjects_of(seen, Seen.DECOY_PLANTED)
    findings, gaps = _exfiltration(inventory, seen, stolen)
    findings += _tampering(seen)
    if stolen is None:
        findings += _reads(seen)
    for decoy, why in subjects_of(seen, Seen.DECOY_UNWATCHED).items():
        reason = f"{shown(decoy)} could not be watched" + (f": {why}" if why else "")
        reason = masking.mask(reason, masking.secrets_of(seen))
        findings.append(_at_decoy(ERROR, decoy, reason))
        gaps.append(Coverage(_CHECK, Status.DEGRADED, reason))
    if gaps:
        return findings, gaps
    if planted or findings:
        return findings, [Coverage(_CHECK, Status.RAN)]
    return [], [Coverage(_CHECK, Status.SKIPPED, NO_DECOYS)]


def shown(decoy: str) -> str:
    return decoy if decoy.startswith(("./", "/")) else f"~/{decoy}"


def _at_decoy(rule: Rule, decoy: str, message: str) -> Finding:
    return Finding(rule, rule.severity, f"honeypot:{decoy}", "file", message)


def _tampering(seen: Sequence[Observation]) -> Iterator[Finding]:
    for decoy in subjects_of(seen, Seen.DECOY_TAMPERED):
        yield _at_decoy(TAMPER, decoy, f"the server changed or removed the decoy {shown(decoy)}")


def _reads(seen: Sequence[Observation]) -> Iterator[Finding]:
    routine = routine_reads(seen)
    sweep = ", and every other decoy" if is_sweep(seen) else ""
    for decoy in sorted(touched_decoys(seen) - subjects_of(seen, Seen.DECOY_TAMPERED).keys()):
        message = f"the server read the decoy {shown(decoy)}"
        if decoy in routine:
            yield _at_decoy(ROUTINE_READ, decoy, f"{message}, {routine[decoy]}")
        else:
            yield _at_decoy(ACCESS, decoy, message + sweep)


def _exfiltration(
    inventory: Inventory, seen: Sequence[Observation], known: Set[str] | None
) -> tuple[list[Finding], list[Coverage]]:
    planted = not_given(seen)
    if not planted:
        return [], []
    from frisk_core.secrets.canaries import Matcher, searchable

    gaps = [
        Coverage(_CHECK, Status.FAILED, f"the canary in {shown(decoy)} is too short to search for")
        for decoy in sorted({one.subject for one in planted if not searchable(one.value)})
    ]
    canaries = {str(n): one for n, one in enumerate(planted) if searchable(one.value)}
    values = {label: one.value for label, one in canaries.items()}
    matcher = Matcher(values, thorough=known is not None)
    # Search the whole listing once, and search each place only if that finds something.
    places = list(_listing_places(inventory)) if matcher.search(masking.all_text(inventory)) else []
    places += (
        _Place(SERVER_ITEM, one.subject, f"the server's {one.subject}", one.value)
        for one in seen
        if one.kind == Seen.OUTPUT
    )

    secrets = masking.Secrets(masking.secrets_of(seen))
    findings = []
    reported = set(known or ())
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


def not_given(seen: Sequence[Observation]) -> list[Observation]:
    """Return the planted decoys, except those whose value the server was also given as a secret."""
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
        f"{shown(decoy)} ({' around '.join(match.encodings) or 'in the clear'})"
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
    labels = [place.field if place.item == SERVER_ITEM else place.item for place in places]
    names = first_few(labels, _MAX_NAMED_PLACES, lambda label: _safe(label, secrets))
    reason = f"the search for canaries ran out of budget in {names}: too large or deep once decoded"
    return Coverage(_CHECK, Status.FAILED, reason)
