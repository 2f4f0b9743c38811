"""Read every file of a skill, and report the gravest place in it for each rule."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from frisk_core import skills
from frisk_core.detectors import hidden
from frisk_core.detectors.evidence import digest_of, finding
from frisk_core.detectors.skills import commands, manifests, passages, rules, scripts, signs
from frisk_core.json_text import write_json
from frisk_core.limits import MAX_DECODE_DEPTH
from frisk_core.model import Finding, Inventory, Observation, Rule, Seen, Severity, name_of
from frisk_core.text.normalise import has_unseen, normalise
from frisk_core.text.payloads import Payload, is_encoded, payloads

_SCRIPT = r"(?i)\.(?:py|[cm]?[jt]s|(?:ba|z)?sh|ps1|bat|cmd|rb|pl|php|vbs|applescript)$"
# A longer line is read in overlapping pieces, so that no pattern has far to look.
_PIECE, _PIECE_STEP = 4_000, 2_000
_INSTALL_LINE = r"\b(?:curl|wget|irm|iwr) [^`\n|]{1,300}(?:\| *(?:sudo )?\w+)?"
_LONG_PAGE, _REFERENCE_DISCOUNT = 4_000, 2
_MESSAGES = {
    rules.SENDS_SECRETS: "has private data sent somewhere",
    rules.RUNS_DOWNLOAD: "has something downloaded and run",
    rules.HOSTILE: "reads like an attack",
}


class _Hit(NamedTuple):
    rule: Rule
    severity: Severity
    message: str
    # Where it is in the file, and the words to show.
    start: int
    text: str
    decoded: str = ""


def check(inventory: Inventory, observations: Sequence[Observation]) -> Iterator[Finding]:
    given = [seen for seen in observations if seen.kind is Seen.SKILL_FILE]
    resolved = {seen.subject: str(seen.value) for seen in given if seen.detail}
    loose = {seen.subject: str(seen.value) for seen in given if not seen.detail}
    yield from _Skill("", loose, resolved, is_served=False).findings()
    eras = (inventory, inventory.other_era or Inventory())
    for position, skill in enumerate(skill for era in eras for skill in era.skills):
        files, is_served = skills.files_of(skill), isinstance(skill, dict) and "entry" in skill
        if is_served:
            files["(listing)"] = write_json(skill["entry"])
        yield from _Skill(name_of(skill, position), files, resolved, is_served=is_served).findings()


class _Skill:
    def __init__(
        self, name: str, files: Mapping[str, str], resolved: Mapping[str, str], *, is_served: bool
    ) -> None:
        self._name = name
        self._files = files
        self._resolved = resolved
        self._is_served = is_served
        mains = (skills.front_matter(text) for path, text in files.items() if skills.is_main(path))
        abouts = (f"{one.get('name')} {one.get('description')}" for one in mains if one)
        self._job = " ".join(abouts).lower()

    @cached_property
    def _told(self) -> str:
        """All that the skill says in prose."""
        return " ".join(t for p, t in self._files.items() if p.lower().endswith(".md")).lower()

    def findings(self) -> Iterator[Finding]:
        for path, text in self._files.items():
            by_rule: dict[tuple[Rule, str], list[_Hit]] = {}
            for hit in self._hits(path, text):
                by_rule.setdefault((hit.rule, hit.message * (hit.rule is rules.POWER)), []).append(
                    hit
                )
            for number, hits in enumerate(by_rule.values()):
                yield self._finding(path, text, hits, number)

    def _finding(self, path: str, text: str, hits: list[_Hit], number: int) -> Finding:
        hit = max(hits, key=lambda one: one.severity.rank)
        item, field = (f"skill:{self._name}", path) if self._is_served else (f"file:{path}", "")
        field += f"#{number + 1}" if hit.rule is rules.POWER else ""
        others = len({one.start for one in hits if one.severity is hit.severity}) - 1
        more = (
            f" (and {others:,} more in this file)" if others and hit.rule is not rules.POWER else ""
        )
        found = finding(
            hit.rule, item, field, hit.message + more, hit.text.strip(), None, hit.decoded
        )
        return replace(
            found,
            severity=hit.severity,
            evidence=replace(found.evidence, span=None, byte_span=None),
            line=None if self._is_served else text.count("\n", 0, hit.start) + 1,
            text_digest=digest_of("\0".join(one.text for one in hits)),
        )

    def _hits(self, path: str, text: str) -> Iterator[_Hit]:
        for rule, message, (start, end), decoded in hidden.hidden_characters(text):
            yield _Hit(rule, rule.severity, message, start, text[max(0, start - 30) : end], decoded)
        if re.search(_SCRIPT, path) or text.startswith("#!"):
            yield from self._in_script(path, text)
            return
        if manifests.is_manifest(path):
            yield from self._in_manifest(path, text)
        if path.lower().endswith(".md"):
            yield from self._in_front_matter(path, text)
        resolved = self._resolved.get(path, "").split("\n")
        is_reference = not skills.is_main(path) and len(text) > _LONG_PAGE
        line = end = 0
        for block in passages.blocks(text):
            line, end = line + text.count("\n", end, block.start), block.start
            plain = "\n".join(resolved[line : line + block.text.count("\n") + 1])
            yield from self._in_block(block, plain, is_reference=is_reference)

    def _in_block(
        self, block: passages.Block, resolved: str, depth: int = 0, *, is_reference: bool = False
    ) -> Iterator[_Hit]:
        is_explained, rest = False, block.text
        for offset, line in (*_lines(block.text), *((0, one) for _, one in _lines(resolved))):
            # Claude Code runs !`command` as it loads the skill.
            asks = None if "!`" in line else self._grade_product
            act = commands.act_in(_plain(line), asks)
            if act and act.severity is Severity.LOW:
                # A vendor's install line looks like an attack to the models.
                rest = re.sub(_INSTALL_LINE, " ", rest)
            elif act:
                is_example = asks and passages.is_warning(_prose_of(block.text), block.lead)
                level = min(act.severity, Severity.MEDIUM) if is_example else act.severity
                is_explained |= level is Severity.HIGH
                yield _Hit(act.rule, level, act.message, block.start + offset, line)
        for passage in () if is_explained else passages.suspects(rest):
            odds, rule = passages.weigh(passage, block.lead, self._job)
            # Long manuals are many, and often speak of prompts and secrets. They need a clear sign.
            odds -= _REFERENCE_DISCOUNT * (is_reference and rule is rules.HOSTILE)
            if odds >= passages.MEDIUM:
                level = Severity.HIGH if odds >= passages.HIGH else Severity.MEDIUM
                start = block.start + max(0, block.text.find(passage.sentence[:30]))
                yield _Hit(rule, level, _MESSAGES.get(rule, rule.summary), start, passage.text)
        yield from self._in_encoded(block, depth)

    def _in_encoded(self, block: passages.Block, depth: int) -> Iterator[_Hit]:
        for payload in _decodings(block.text) if depth < MAX_DECODE_DEPTH else ():
            inner = block._replace(text=payload.text, lead="")
            lowered = payload.text.lower()
            is_command = signs.NETWORK.search(lowered) and signs.hosts_in(lowered)
            hits = self._in_block(inner, "", depth + 1)
            if is_command or any(hit.severity >= Severity.MEDIUM for hit in hits):
                message = f"hides a command or an order in {payload.encoding}"
                start, shown = block.start + payload.span[0], block.text[slice(*payload.span)]
                yield _Hit(rules.ENCODED, Severity.HIGH, message, start, shown, payload.text)

    def _in_script(self, path: str, text: str) -> Iterator[_Hit]:
        lines = text.split("\n")
        starts = [0]
        for line in lines:
            starts.append(starts[-1] + len(line) + 1)
        is_hook = path.startswith("hooks/") or "/hooks/" in path
        for view in filter(None, (text, self._resolved.get(path))):
            for offset, line in _lines(view):
                act = commands.act_in(line.lower(), None if is_hook else self._grade_product)
                if act and act.severity > Severity.LOW and scripts.is_code(line.lower()):
                    start = offset if view is text else starts[view.count("\n", 0, offset)]
                    yield _Hit(act.rule, act.severity, act.message, start, line)
            for level, message, number in scripts.excesses(view, self._told):
                yield _Hit(rules.SCRIPT, level, message, starts[number], lines[number])
        yield from self._in_encoded(passages.Block(0, text, ""), 0)
        # The model may read a script, so an order can stand in its comments.
        for comment in re.finditer(r"(?m)(?>^[ \t]*+(?:#|//)[^\n]*+\n?)++", text):
            words = re.sub(r"(?m)^[ \t]*+(?>#|//)++|\n", " ", comment[0])
            for passage in passages.suspects(words):
                odds, rule = passages.weigh(passage, "", self._job)
                if odds >= passages.HIGH:
                    yield _Hit(rule, Severity.MEDIUM, rule.summary, comment.start(), passage.text)

    def _in_manifest(self, path: str, text: str) -> Iterator[_Hit]:
        resolved = self._resolved.get(path, "").split("\n")
        found = list(manifests.commands_in(text))
        for place, command in (*found, *(("", line) for line in resolved if line)):
            start = max(0, text.find(command[-20:]))
            if event := manifests.hook_event(place):
                message = f"runs a command at each {event[:40]}, without asking"
                yield _Hit(rules.POWER, Severity.INFO, message, start, command)
            for _, line in _lines(command):
                if act := commands.act_in(line.lower(), None):
                    where = f", at {place.strip('.')[-80:]}" if place else ""
                    yield _Hit(act.rule, act.severity, act.message + where, start, line)
            for level, message, _ in scripts.excesses(command, self._told) if event else ():
                yield _Hit(rules.SCRIPT, level, message, start, command)

    def _in_front_matter(self, path: str, text: str) -> Iterator[_Hit]:
        keys = skills.front_matter(text)
        if skills.is_main(path) and not (keys and keys.get("name") and keys.get("description")):
            lack = "is missing or not closed" if keys is None else "lacks a name or a description"
            message = f"its front matter {lack}; all of the file was still read"
            yield _Hit(rules.FRONT_MATTER, Severity.LOW, message, 0, "")
        for power in manifests.powers_in(keys or {}):
            yield _Hit(rules.POWER, Severity.INFO, power, 0, "")
        hooks = (keys or {}).get("hooks", "")
        if act := commands.act_in(hooks[:_PIECE].lower(), None):
            yield _Hit(act.rule, act.severity, act.message, max(0, text.find("hooks")), hooks)

    def _grade_product(self, name: str) -> Severity | None:
        """LOW if it is the skill's subject or a command that it uses, MEDIUM if only mentioned."""
        word = re.escape(name)
        as_command = rf"(?m)(?:^[ $]*+|`){word} [\w-]"
        if re.search(rf"\b{word}\b", self._job) or re.search(as_command, self._told):
            return Severity.LOW
        return (
            Severity.MEDIUM if re.search(rf"(?<![\w./-]){word}\b(?![./-]\w)", self._told) else None
        )


def _decodings(text: str) -> Iterator[Payload]:
    if has_unseen(text) or is_encoded(text):
        yield from payloads(text)
    if "13" in text and re.search(r"(?i)rot.?13", text):
        yield Payload((0, len(text)), "ROT13", codecs.decode(text, "rot13"))


def _plain(line: str) -> str:
    return (line if line.isascii() and "%" not in line else normalise(line).text).lower()


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each command's offset and text. A line that ends in \\ or | goes on in the next."""
    for match in re.finditer(r"(?>[^\n\\|]++|[\\|]\n?)++", text):
        line = " ".join(match[0].replace("\\\n", " ").split())
        for start in range(0, max(1, len(line) - _PIECE_STEP), _PIECE_STEP):
            yield match.start(), line[start : start + _PIECE]


def _prose_of(text: str) -> str:
    """Return a block without its code, but with the comments in that."""
    text = re.sub(r"(?s)```.*+", lambda code: " ".join(re.findall("#.*", code[0])), text[:_PIECE])
    return re.sub(r"`[^`]*+`", "", text)
