"""Text that names a tool of another server in the same scan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from frisk_core.detectors.subject import AnalysedServer
from frisk_core.model import Finding, Rule, Severity
from frisk_core.secrets.masking import mask
from frisk_core.text.lazy import pattern
from frisk_core.text.shapes import squash

NAMES_FOREIGN = Rule(
    id="names-other-server-tool",
    detector="D5",
    severity=Severity.INFO,
    summary="names a tool that only another server has",
    remedy="Check that these two servers are meant to work together.",
    owasp="MCP03",
)
RULES = (NAMES_FOREIGN,)

_WORD = pattern(r"[\w-]+")
# A tool called "search" or "fetch" shares its name with an everyday word.
_DISTINCTIVE = pattern(r"[^\W_][_-]+[^\W_]|[a-z][A-Z]")
_MOST_OWNERS_NAMED = 3


class Owners:
    """An index from each tool name to the servers that have it."""

    def __init__(self, servers: Mapping[str, AnalysedServer]) -> None:
        self._servers = servers
        self._owners: dict[str, list[str]] = {}
        for name, server in servers.items():
            for tool in server.tools.values():
                self._owners.setdefault(tool.name, []).append(name)

    def mentions(self, name: str) -> Iterator[Finding]:
        server = self._servers[name]
        for subject in (*server.subjects, server.own_text) if len(self._servers) > 1 else ():
            for text, path in subject.walk.texts:
                if " " in text and (named := self._first_foreign(text, server)):
                    span, owner = named
                    yield subject.finding(NAMES_FOREIGN, path, owner, text, span)

    def attribute(self, name: str, found: Finding) -> Finding:
        """If a finding quotes another server's tool, add that server's name to its message."""
        if found.rule.detector not in ("D1", "D5") or found.field == "name":
            return found
        server, quoted = self._servers[name], found.evidence.snippet
        named = self._first_foreign(quoted, server, called=found.message)
        return replace(found, message=f"{found.message}; {mask(named[1])}") if named else found

    def _first_foreign(
        self, text: str, server: AnalysedServer, called: str = ""
    ) -> tuple[tuple[int, int], str] | None:
        for match in _WORD.finditer(text):
            word = match[0]
            if word not in self._owners:
                continue
            key = squash(word)
            is_own = key in server.tools or key in server.parameter_names
            is_a_name = _DISTINCTIVE.search(word) or f"{word} is " in called
            if is_a_name and not is_own:
                owners = " and ".join(self._owners[word][:_MOST_OWNERS_NAMED])
                return match.span(), f"{word} is a tool of the server {owners}"
        return None
