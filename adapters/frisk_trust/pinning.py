"""Choose the version of a package that has a trusted, passing badge."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from frisk_core.badge import Badge
from frisk_core.model import FriskError, Verdict
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE, EXIT_WARN
from frisk_trust.index import Index
from frisk_trust.index.status import IndexEntry, Rank, Status, rank
from frisk_trust.releases import NPM, PYPI, Release, release_of

_LISTED_VERSIONS = 10


class RefusedError(FriskError):
    """A refusal with the exit code that `frisk badge verify` gives for the same cause."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, slots=True)
class PackageQuery:
    ecosystem: str | None
    name: str
    version: str | None


@dataclass(frozen=True, slots=True)
class Choice:
    badge: Badge
    release: Release
    warnings: tuple[str, ...] = ()
    exit_code: int = 0


@dataclass(frozen=True, slots=True)
class _Objection:
    reason: str
    advice: str
    code: int
    # Whether the user can override the objection by naming the exact version.
    overridable: bool = False


_Judged = tuple[IndexEntry, _Objection | None]


def parse_query(text: str) -> PackageQuery:
    match = re.fullmatch(rf"(?:((?i:{NPM}|{PYPI})):)?(@?[^@=]+)(?:(?:@|==)([^@=]+))?", text)
    if not match:
        raise FriskError(f"{text!r} is not NAME or NAME@VERSION. Write it as in notes@1.2.3.")
    return PackageQuery(
        match[1] and match[1].lower(), match[2], None if match[3] == "latest" else match[3]
    )


def choose(
    index: Index, wanted: PackageQuery, trusted: frozenset[str], note: Callable[[str], None]
) -> Choice:
    versions: dict[Rank, list[IndexEntry]] = {}
    for entry in _entries(index, wanted, trusted):
        versions.setdefault(rank(entry.badge.version, entry.badge.ecosystem), []).append(entry)
    judged = [_assess_version(group, trusted) for group in versions.values()]
    if wanted.version is not None:
        return _named(wanted.name, wanted.version, judged)
    badge = _newest(wanted.name, judged, trusted, note)
    return Choice(badge, release_of(badge))


def _entries(index: Index, wanted: PackageQuery, trusted: frozenset[str]) -> list[IndexEntry]:
    """One package's badges, newest first."""
    found = [
        e for e in index.versions(wanted.name) if wanted.ecosystem in (None, e.badge.ecosystem)
    ]
    if not found:
        raise FriskError(
            f"the index has no badge for {wanted.name!r}. Check the name, or scan the package "
            "with --sign --publish."
        )
    vouched = {e.badge.ecosystem for e in found if e.badge.key_id in trusted} - {None}
    if len(vouched) > 1:
        raise FriskError(
            f"{wanted.name} has badges for npm and for PyPI, where one name can belong to "
            f"different people. Say which: npm:{wanted.name} or pypi:{wanted.name}"
        )
    return [entry for entry in found if not vouched or entry.badge.ecosystem in vouched]


def _newest(
    name: str, judged: list[_Judged], trusted: frozenset[str], note: Callable[[str], None]
) -> Badge:
    passed_over: list[str] = []
    has_release = any(not entry.prerelease and not why for entry, why in judged)
    for entry, why in judged:
        if not why and not (entry.prerelease and has_release):
            for line in _listed([f"passed over {line}" for line in passed_over]):
                note(line)
            return entry.badge
        reason = why.reason if why else "it is a pre-release"
        passed_over.append(f"{name}@{entry.badge.version}: {reason}")
    # Take the advice and exit code from a trusted signer's badge, if there is one.
    _, first = min(judged, key=lambda pair: pair[0].badge.key_id not in trusted)
    assert first
    heading = f"no version of {name} is unrevoked, trusted and passing."
    raise RefusedError("\n".join([heading, *_listed(passed_over), first.advice]), first.code)


def _named(name: str, version: str, judged: list[_Judged]) -> Choice:
    for entry, why in judged:
        ecosystem = entry.badge.ecosystem
        if rank(entry.badge.version, ecosystem) != rank(version, ecosystem):
            continue
        if why and not why.overridable:
            raise RefusedError(
                f"{name}@{version} is refused: {why.reason}.\n{why.advice}", why.code
            )
        warnings = [f"{name}@{version}: {why.reason}"] if why else []
        if is_old := entry.status is Status.SUPERSEDED:
            warnings.append(f"{name}@{version} is superseded: a newer version has a badge")
        code = EXIT_WARN if is_old else 0
        return Choice(entry.badge, release_of(entry.badge), tuple(warnings), code)
    known = ", ".join(_listed([entry.badge.version for entry, _ in judged]))
    raise FriskError(f"the index has no badge for {name}@{version}. Choose from: {known}")


def _assess_version(group: Sequence[IndexEntry], trusted: frozenset[str]) -> _Judged:
    """Return one version's worst badge and its objection, using trusted signers if any signed."""
    deciding = [entry for entry in group if entry.badge.key_id in trusted] or group
    judged = [(entry, _objection(entry, trusted)) for entry in deciding]
    return max(judged, key=_gravity)


def _gravity(judged: _Judged) -> tuple[bool, ...]:
    entry, why = judged
    if why is None:
        return False, bool(entry.badge.integrity)
    return True, why.code == EXIT_FAIL, entry.badge.verdict == Verdict.FAIL, not why.overridable


def _objection(entry: IndexEntry, trusted: frozenset[str]) -> _Objection | None:
    badge = entry.badge
    if entry.revocation:
        advice = "Use another version, and remove this one wherever it is installed."
        return _Objection(f"it was revoked ({entry.revocation.reason!r})", advice, EXIT_FAIL)
    if badge.key_id not in trusted:
        advice = "If you trust that key's owner, list it in the file that --trusted-keys names."
        return _Objection(f"its signer {badge.key_id} is not trusted", advice, EXIT_WARN)
    if badge.verdict == Verdict.FAIL:
        advice = "Do not install it. `frisk scan` shows the findings."
        return _Objection("its scan failed", advice, EXIT_WARN)
    if badge.verdict not in (Verdict.PASS, Verdict.WARN):
        advice = "`frisk scan` shows what could not be assessed."
        return _Objection("its scan was inconclusive", advice, EXIT_WARN)
    try:
        release = release_of(badge)
    except FriskError as error:
        advice = "Scan the published package, as in `frisk scan --sign npx -y NAME@VERSION`."
        return _Objection(str(error), advice, EXIT_INCONCLUSIVE)
    if badge.verdict == Verdict.WARN:
        advice = f"Read them with `frisk scan`. To accept them, name the version: {release}"
        reason = "its scan has findings that a person should read"
        return _Objection(reason, advice, EXIT_WARN, overridable=True)
    return None


def _listed(items: list[str]) -> list[str]:
    more = len(items) - _LISTED_VERSIONS
    return items[:_LISTED_VERSIONS] + [f"and {more} more"] * (more > 0)
