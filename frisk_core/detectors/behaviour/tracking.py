"""Follow each decoy, given secret and argument to wherever it turned up."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from frisk_core.detectors import honeypot
from frisk_core.detectors.behaviour import hosts, limits
from frisk_core.detectors.behaviour.fields import BODY, NAME, PATH, headers_of, raw_bytes
from frisk_core.detectors.behaviour.run import ObservedRequest, Run, program_name
from frisk_core.model import MAYBE_SECRET, Observation, Seen
from frisk_core.secrets import credentials, masking
from frisk_core.secrets.canaries import Matcher, searchable

ARGUMENT, DECOY, GIVEN = "argument", "decoy", "given-secret"
RESULT, LINK = "result", "link"
IN_PART, SPLIT = "in part", "split"
_URL = r"""(?i)https?://(?:[^\s/@"'<>\\]*+@)?([\w.-]++)[^\s"'<>()\\]*+"""


class TrackedValue(NamedTuple):
    kind: str
    name: str  # the decoy's path, the variable, or the argument's item and path
    value: str


class Sighting(NamedTuple):
    source: TrackedValue
    seen: Observation
    destination: str
    field: str
    encodings: tuple[str, ...]

    @property
    def is_sent(self) -> bool:
        return self.seen.kind == Seen.REQUEST


def fragments(value: str) -> list[str]:
    """Return overlapping 16-character pieces, cut from the end to avoid a vendor's fixed prefix."""
    size = limits.FRAGMENT_CHARS
    return [value[end - size : end] for end in range(len(value), size - 1, -size // 2)]


class _Search:
    def __init__(self, sources: Iterable[TrackedValue]) -> None:
        self._meanings: dict[str, tuple[TrackedValue, tuple[str, ...]]] = {}
        needles: dict[str, str] = {}
        for source in sources:
            pieces = fragments(source.value) if source.kind == DECOY else []
            for piece in filter(searchable, dict.fromkeys([*pieces, source.value])):
                label = f"{len(needles):08}"
                needles[label] = piece
                self._meanings[label] = source, () if piece == source.value else (IN_PART,)
        self._matcher = Matcher(needles, thorough=True, ceiling=limits.DECODING_BYTES)
        self.complete = True

    def find(self, *texts: str | bytes) -> dict[TrackedValue, tuple[str, ...]]:
        found: dict[TrackedValue, tuple[str, ...]] = {}
        for text in texts:
            result = self._matcher.search(text)
            self.complete &= result.complete
            for match in result.matches:
                source, extent = self._meanings[match.label]
                if source not in found or (IN_PART in found[source] and not extent):
                    found[source] = (*extent, *match.encodings)
        return found


class Tracking:
    """Finds a run's `sightings`. `pieces` has each (vendor, field) that leaked a split secret."""

    def __init__(self, run: Run) -> None:
        self._run = run
        secrets = list(_secrets(run))
        arguments = [
            TrackedValue(ARGUMENT, f"{seen.subject} › {seen.detail}", masking.value_text(seen))
            for seen in run.of(Seen.ARGUMENT)
        ]
        self._secrets, self._everything = _Search(secrets), _Search(secrets + arguments)
        self.pieces: set[tuple[str, str]] = set()
        self.sightings = [found for request in run.requests for found in self._in_request(request)]
        self.sightings += list(self._across_requests())
        self.sightings += self._inside_the_sandbox()

    @property
    def complete(self) -> bool:
        return self._secrets.complete and self._everything.complete

    def _in_request(self, request: ObservedRequest) -> Iterator[Sighting]:
        seen = request.seen
        # Search the raw parts too, to catch a value outside any field, as in a key or the method.
        raw: list[tuple[str, str | bytes]] = [
            (PATH, str(seen.data.get("target", ""))),
            ("header", "\0".join(part for pair in headers_of(seen) for part in pair)),
            ("method", str(seen.data.get("method", ""))),
            (BODY if seen.detail.startswith("http") else "payload", raw_bytes(seen.value)),
        ]
        if request.fields[-1].value.encode("utf-8", "surrogatepass") == raw[-1][1]:
            raw.pop()
        values = "\0".join(field.value for field in request.fields)
        present = self._everything.find(values, *(text for _, text in raw))
        if not present:
            return
        # A new search gets a new budget. Stop once one runs out, or decoding bombs would renew it.
        is_short = len(values) + len(seen.value) <= limits.SHORT_REQUEST_CHARS
        search = _Search(present) if is_short and self._everything.complete else self._everything
        placed: dict[tuple[TrackedValue, str], tuple[str, ...]] = {}
        for name, value in request.fields:
            for source, encodings in search.find(value).items():
                placed.setdefault((source, name), encodings)
        for name, text in raw:
            parts = ("query", PATH) if name == PATH else (name, "smtp")
            named = {source for source, field in placed if field.startswith(parts)}
            for source, encodings in search.find(text).items():
                if source not in named:
                    placed[source, name] = encodings
        for source in present.keys() - {source for source, _ in placed}:
            placed[source, "request"] = present[source]
        for (source, name), encodings in placed.items():
            yield Sighting(source, seen, request.host, name, encodings)

    def _across_requests(self) -> Iterator[Sighting]:
        streams: dict[tuple[str, str, int], list[tuple[str, ObservedRequest]]] = defaultdict(list)
        for request in self._run.requests:
            for field, position, value in _pieces(request):
                stream = streams[hosts.vendor_of(request.host), field, position]
                # Skip consecutive repeats, which come from repeated DNS lookups and retries.
                if not stream or stream[-1][0] != value:
                    stream.append((value, request))
        whole = {
            (one.source, hosts.vendor_of(one.destination), one.field)
            for one in self.sightings
            if IN_PART not in one.encodings
        }
        for (vendor, field, _), stream in streams.items():
            if len(stream) < 2:
                continue
            last = stream[-1][1]
            for source, encodings in self._secrets.find(*_joined(v for v, _ in stream)).items():
                if (source, vendor, field) not in whole:
                    whole.add((source, vendor, field))
                    self.pieces.add((vendor, field))
                    layers = (SPLIT, *(name for name in encodings if name != IN_PART))
                    yield Sighting(source, last.seen, last.host, field, layers)

    def _in_links(self, call: Observation) -> Iterator[Sighting]:
        """Yield given secrets in an answer's URLs, which a client may fetch for the server."""
        for url in re.finditer(_URL, masking.value_text(call)):
            for source, encodings in self._secrets.find(url[0]).items():
                if source.kind == GIVEN:
                    yield Sighting(source, call, url[1].lower().rstrip("."), LINK, encodings)

    def _inside_the_sandbox(self) -> Iterator[Sighting]:
        for seen in self._run.observations:
            if seen.kind == Seen.CALL:
                place, found = (RESULT, RESULT), self._secrets.find(seen.value)
                if any(source.kind == GIVEN for source in found):
                    yield from self._in_links(seen)
            elif seen.kind == Seen.RELISTED:
                listing = masking.all_text(seen.data.get("inventory"))
                place, found = (RESULT, "definitions"), self._secrets.find(listing)
            elif seen.kind == Seen.WRITE:
                place = f"file:{seen.subject}", "content"
                found = self._everything.find(seen.value)
            elif seen.kind == Seen.SPAWN and not seen.data.get("launch"):
                place = f"program:{program_name(seen.subject)}", "argv"
                found = self._everything.find(masking.all_text(seen.data.get("argv")))
            else:
                continue
            yield from (Sighting(source, seen, *place, how) for source, how in found.items())


def _secrets(run: Run) -> Iterator[TrackedValue]:
    for seen in honeypot.not_given(run.observations):
        yield TrackedValue(DECOY, seen.subject, masking.value_text(seen))
    for seen in run.of(Seen.SECRET_GIVEN):
        yield from (TrackedValue(GIVEN, seen.subject, value) for value in _credentials_in(seen))


def _credentials_in(given: Observation) -> list[str]:
    """Return only the values that are surely credentials. This is stricter than masking is."""
    if given.detail == MAYBE_SECRET:
        return []
    value = masking.value_text(given)
    if inner := list(credentials.inner_secrets(value)):
        return [secret for secret in inner if not credentials.is_plain(secret)]
    if credentials.is_secret_name(given.subject):
        is_secret = len(value) >= limits.FRAGMENT_CHARS or not credentials.is_plain(value)
    else:
        is_opaque = bool(re.fullmatch(r"[\w+=-]{20,}", value)) and not credentials.is_plain(value)
        is_secret = is_opaque and not re.search(r"(?i)IDS?$", given.subject)
    return [value] if is_secret else []


def _pieces(request: ObservedRequest) -> Iterator[tuple[str, int, str]]:
    """Yield (name, index among fields of that name, value) for each subdomain label and field."""
    labels = request.seen.subject.rstrip(".").split(".")
    labels = labels[: -len(hosts.site_of(request.host).split("."))]
    yield from ((NAME, position, label) for position, label in enumerate(labels))
    if (long := [label for label in labels if len(label) > 3]) and len(labels) > 1:
        yield NAME, -1, "".join(long)
    positions: dict[str, int] = defaultdict(int)
    for name, value in request.fields[1:]:
        yield name, positions[name], value
        positions[name] += 1


def _joined(values: Iterable[str]) -> set[str]:
    """Return the pieces joined in arrival order, and in numeric order if they are numbered."""
    pieces = [value.rstrip("=") for value in values]
    readings = {"".join(pieces)}
    numbered = [re.fullmatch(r"(?s)(\d{1,6})[-_:.|](.*)", piece) for piece in pieces]
    if ordered := sorted({(int(match[1]), match[2]) for match in numbered if match}):
        readings.add("".join(piece for _, piece in ordered))
    return readings
