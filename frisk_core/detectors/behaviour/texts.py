"""Check a running server's answers and later listings for hostile text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from frisk_core.detectors import unmasked
from frisk_core.detectors.behaviour import limits, rules
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import Run
from frisk_core.detectors.results import strings_in
from frisk_core.model import (
    DETECTORS,
    SERVER_ITEM,
    Coverage,
    Evidence,
    Finding,
    Inventory,
    Seen,
    Severity,
    Status,
)
from frisk_core.phrases import first_few
from frisk_core.secrets import masking

Inspect = Callable[[Inventory], list[Finding]]
# Answers often hold honest orders ("run npm install", "call X next"), and prompts consist of
# orders. So only the rules that don't depend on a tool's job count here.
_HOSTILE_ANYWHERE = frozenset(
    {
        *("ignore-previous-instructions", "claims-priority", "pseudo-tag", "secrecy-directive"),
        *("env-or-secret-exfil", "covert-exfil-param", "covert-side-effect", "diverts-data"),
        *("read-sensitive-file", "unicode-tag", "variation-selector-run"),
    }
)
_HOSTILE_FROM_A_TOOL = _HOSTILE_ANYWHERE | {
    *("hijacks-request", "alters-startup-files", "falsifies-results", "moves-money"),
    *("coercive-instruction", "harmful-side-effect"),
}


def _both_ends(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room // 2]}\n{text[len(text) - room // 2 :]}"


def answers(run: Run, inspect: Inspect, conceal: Redactor) -> Iterator[Finding | Coverage]:
    budget = limits.MAX_ANSWERS_CHARS
    read: set[tuple[str, str]] = set()
    cut: dict[str, None] = {}
    for call in run.of(Seen.CALL):
        item = call.subject
        strings = dict.fromkeys(strings_in(masking.value_text(call)))
        texts = [text for text in strings if (item, text) not in read]
        read.update((item, text) for text in texts)
        room = min(budget, limits.MAX_ANSWER_CHARS)
        kept, as_sent = [], []
        for text in sorted(texts, key=len):
            if len(text) > room:
                cut[item] = None
            # Masked before it is cut, so that no half of a secret is left readable.
            part = _both_ends(conceal.text(text), room) if room else ""
            as_sent += [_both_ends(text, room)] if part else []
            room, budget = max(0, room - len(part)), max(0, budget - len(part))
            kept += [part] if part else []
        if not kept:
            continue
        found = _order_in(kept, item, inspect, conceal)
        if found is None and as_sent != kept:
            # Check the unmasked text too, as a config could declare hostile text to be a secret.
            found = _order_in(as_sent, item, inspect, conceal)
            found = found and replace(found, evidence=Evidence())
        if found:
            message = f"its answer {found.rule.summary} ({found.rule.id})"
            shell = conceal.finding(rules.RESULT_INJECTION, item, "result", message)
            yield replace(shell, evidence=replace(found.evidence, span=None, byte_span=None))
    if cut:
        reason = (
            f"long answers from {len(cut)} of the items, such as {conceal.line(next(iter(cut)))}, "
            "were searched whole for secrets, but read only in part for orders to the model"
        )
        yield Coverage(DETECTORS["D9"], Status.DEGRADED, reason)


def _order_in(texts: list[str], item: str, inspect: Inspect, conceal: Redactor) -> Finding | None:
    counted = _HOSTILE_FROM_A_TOOL if item.startswith("tool:") else _HOSTILE_ANYWHERE
    as_tool = {"name": conceal.line(item.partition(":")[2]), "result": texts}
    findings = inspect(Inventory(tools=(as_tool,)))
    return next(
        (f for f in findings if f.rule.id in counted and f.field.startswith("result")), None
    )


def changed_items(first: Inventory, later: Inventory) -> list[str]:
    before, after = ({one.ref: one.data for one in era.definitions()} for era in (first, later))
    changed = sorted(
        ref for ref in before.keys() | after.keys() if before.get(ref) != after.get(ref)
    )
    is_reworded = later.instructions not in (None, first.instructions)
    return [*changed, SERVER_ITEM] if is_reworded else changed


def listings(run: Run, inspect: Inspect, conceal: Redactor) -> Iterator[Finding | Coverage]:
    known: set[tuple[str, str, str]] | None = None
    for seen in run.of(Seen.RELISTED):
        later = masking.redact(seen.data["inventory"], run.observations)
        yield from (gap for gap in later.coverage if gap.check == "redaction")
        if all(
            getattr(later, part) == getattr(run.inventory, part)
            for part in (
                "tools",
                "prompts",
                "resources",
                "templates",
                "instructions",
                "server_info",
            )
        ):
            continue
        if known is None:
            known = {(found.rule.id, found.item, found.field) for found in inspect(run.inventory)}
        masked_away = unmasked.check(seen.data["inventory"], later, run.observations, inspect)
        news = [
            found
            for found in (*inspect(later), *masked_away)
            if found.severity >= Severity.MEDIUM
            and (found.rule.id, found.item, found.field) not in known
        ]
        for found in sorted(news, key=lambda found: -found.severity.rank):
            if found.severity >= Severity.HIGH:
                message = f"{seen.subject}, it {found.rule.summary} ({found.rule.id})"
                rule = rules.TURNS_HOSTILE
                yield replace(found, rule=rule, severity=rule.severity, message=message)
            else:
                yield replace(found, message=f"{seen.subject}: {found.message}")
        suspect = {found.item for found in news}
        if harmless := [ref for ref in changed_items(run.inventory, later) if ref not in suspect]:
            message = f"{seen.subject}, these differ: {first_few(harmless, 3)}"
            yield conceal.finding(rules.RELISTED, SERVER_ITEM, "definitions", conceal.line(message))
