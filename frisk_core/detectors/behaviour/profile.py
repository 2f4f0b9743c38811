"""Builds a server's behaviour profile, leaving out whatever varies from run to run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from frisk_core.behaviour import Profile
from frisk_core.detectors import honeypot
from frisk_core.detectors.behaviour import hosts, programs, writes
from frisk_core.detectors.behaviour.fields import paths_in
from frisk_core.detectors.behaviour.redaction import ANY, Redactor
from frisk_core.detectors.behaviour.run import Run, program_name
from frisk_core.model import Seen

_USUAL_HEADERS = (
    r"header\.(?:accept(?:-.*)?|content-(?:type|length|encoding)|user-agent|connection|expect|te"
    r"|transfer-encoding|keep-alive|proxy-connection|cache-control|pragma|sec-.*|if-.*|upgrade.*)"
)


def profile(run: Run, conceal: Redactor) -> Profile:
    contacted, fields = set(), set()
    passed: dict[str, set[str]] = defaultdict(set)
    for call in run.of(Seen.CALL):
        passed[call.subject] |= paths_in(call.data.get("arguments", {}))
    for request in run.requests:
        is_ours = run.came_from_argument(request.host)
        host = "(argument)" if is_ours else conceal.steady_host(request.seen.subject)
        if hosts.is_local(request.host):
            continue
        if not is_ours:
            contacted.add(host)
        fields |= {
            f"{host} {conceal.steady(_own_part(name, passed[request.seen.phase]))}"
            for name, _ in request.fields
            if re.search(r"[.\[]", name) and not re.fullmatch(_USUAL_HEADERS, name)
        }
    started = {
        conceal.steady(programs.family(program_name(spawn.subject)))
        for spawn in run.of(Seen.SPAWN)
        if spawn.data.get("ok", True) and not programs.is_routine(spawn)
    }
    parts = contacted, fields, set(_files(run, conceal)), started - {ANY}
    return Profile(*(tuple(sorted(part)) for part in parts))


def _own_part(field: str, passed: set[str]) -> str:
    """Cut a field's name after the argument that it forwards, since frisk chose the keys below."""
    for dot in re.finditer(r"\.", field):
        if field[dot.start() :] in passed:
            return field[: dot.end()] + re.split(r"[.\[]", field[dot.end() :])[0]
    return field


def _files(run: Run, conceal: Redactor) -> Iterator[str]:
    yield from (f"read {honeypot.shown(seen.subject)}" for seen in run.of(Seen.DECOY_READ))
    changes = run.of(Seen.WRITE)
    last_change = {seen.subject: seen.detail for seen in changes}
    made = {seen.subject for seen in changes if seen.detail in ("create", "write")}
    for path, seen in {seen.subject: seen for seen in changes}.items():
        is_fleeting = path in made and last_change[path] in ("delete", "rename")
        if not is_fleeting and not writes.is_scratch(seen) and not writes.is_asked_for(run, path):
            yield f"write {conceal.steady(_without_own_names(path))}"


def _without_own_names(path: str) -> str:
    # File names under .git (except hooks) and node_modules vary between runs, so use a wildcard.
    path = re.sub(r"(/(?:\.git|node_modules)/)(?!hooks/).*", rf"\1{ANY}", path)
    path = re.sub(r"^/home/[^/]+", f"/home/{ANY}", path)
    return re.sub(r"(?<![a-z])te?mp(?!lat)[-_.]?\w{6,}|(?<=\.)\w{6,}(?=\.te?mp$)", ANY, path)
