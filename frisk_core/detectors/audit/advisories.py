"""D14: published advisories for the packages in a project's tree.

An ADVISORY observation is one advisory for one package, which is its subject. Its `data`:

- `versions`: the installed versions that are affected
- `ids`: the advisory's id, then its aliases
- `summary`: its title
- `fixed`: a version that fixes it, or "" if none is known
- `rating` and `weaknesses`, where the source gives them: "low" to "critical", and CWE ids
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.detectors.evidence import digest_of, finding, shorten
from frisk_core.model import Finding, Inventory, Observation, Rule, Seen, Severity
from frisk_core.phrases import first_few

VULNERABLE = Rule(
    id="vulnerable-dependency",
    detector="D14",
    severity=Severity.MEDIUM,
    summary="a package that the server installs has a known flaw",
    remedy="Move to the fixed version, or read the advisory to see if the server is exposed.",
    owasp="MCP04",
)
MALWARE = Rule(
    id="malicious-dependency",
    detector="D14",
    severity=Severity.CRITICAL,
    summary="an advisory says that a package that the server installs is malware",
    remedy="Do not install this server. If it has run, rotate the secrets on that machine.",
    owasp="MCP04",
)
KINDS = (Seen.ADVISORY,)
RULES = (VULNERABLE, MALWARE)

_NAMED = 6
_EMBEDDED_MALICIOUS_CODE = "CWE-506"
# Match whole malware titles, since many ordinary advisories mention "malicious" input.
_MALWARE_TITLE = (
    r"(?i)(?:embedded )?(?:malware|malicious (?:code|package|versions?))(?: in \S+(?: \(\w+\))?)?$"
    r"|\S+ (?:is|contains) malware\b"
)


def check(inventory: Inventory, observations: Sequence[Observation]) -> Judgement:
    by_package: dict[str, list[Observation]] = {}
    for seen in observations:
        if seen.kind is Seen.ADVISORY:
            by_package.setdefault(seen.subject, []).append(seen)
    return Judgement([_judge(name, found) for name, found in sorted(by_package.items())])


def _judge(name: str, advisories: list[Observation]) -> Finding:
    malware = [seen for seen in advisories if _says_malware(seen)]
    advisories = malware or advisories
    versions = _listed(version for seen in advisories for version in seen.data.get("versions", ()))
    ids = _listed(first for seen in advisories for first in seen.data.get("ids", ())[:1])
    item, package = f"dependency:{name}", f"{shorten(name)} {versions}"
    # Digest the ids, so that a baseline which accepts these advisories won't accept a new one.
    digest = digest_of(
        " ".join(sorted({one for s in advisories for one in s.data.get("ids", ())[:1]}))
    )
    if malware:
        found = finding(MALWARE, item, "version", f"{package} is reported as malware: {ids}")
        return replace(found, text_digest=digest)
    message = f"{package} is affected by {ids}; {_way_out(advisories)}"
    found = replace(finding(VULNERABLE, item, "version", message), text_digest=digest)
    minor = all(seen.data.get("rating") in ("info", "low") for seen in advisories)
    return replace(found, severity=Severity.LOW) if minor else found


def _says_malware(seen: Observation) -> bool:
    return (
        any(name.startswith("MAL-") for name in seen.data.get("ids", ()))
        or _EMBEDDED_MALICIOUS_CODE in seen.data.get("weaknesses", ())
        or re.match(_MALWARE_TITLE, seen.data.get("summary", "")[:300].strip()) is not None
    )


def _way_out(advisories: list[Observation]) -> str:
    fixes = [seen.data.get("fixed", "")[:60] for seen in advisories]
    if not any(fixes):
        return "no fixed version is known"
    latest = max(fixes, key=lambda version: [int(n) for n in re.findall("[0-9]+", version)])
    return f"fixed in {latest}" if all(fixes) else f"only some are fixed, in {latest}"


def _listed(texts: Iterable[str]) -> str:
    return first_few(sorted({shorten(text, 60) for text in texts}), _NAMED)
