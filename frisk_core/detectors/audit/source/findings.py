"""Turn graded facts into findings: one per fact, or one per file and rule for LOW and INFO."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.detectors.audit.source import indicators
from frisk_core.detectors.audit.source.grading import Grade, grade
from frisk_core.detectors.audit.source.secrets import mask_code
from frisk_core.detectors.evidence import digest_of, finding, shorten
from frisk_core.model import Coverage, Finding, Observation, Rule, Severity, Status
from frisk_core.phrases import first_few
from frisk_core.secrets.masking import mask, value_text

MAX_NOTES_PER_RULE = 10
MAX_FINDINGS_PER_RULE = 200
MAX_NAMES_IN_NOTE = 8


_Graded = tuple[Observation, Grade]


def judge(observations: Sequence[Observation]) -> Judgement:
    by_rule: dict[Rule, list[_Graded]] = defaultdict(list)
    # Sort tests and examples last, so that they are the first to go if the report is cut.
    samples = {
        path for path in {seen.subject for seen in observations} if indicators.is_sample(path)
    }
    for seen in sorted(observations, key=lambda s: (s.subject in samples, s.subject, _line(s))):
        if graded := grade(seen):
            by_rule[graded.rule].append((seen, graded))
    findings: list[Finding] = []
    coverage = []
    for rule, facts in by_rule.items():
        if rule.severity <= Severity.LOW:
            groups = _by_file(facts)
            findings += map(_note, groups[:MAX_NOTES_PER_RULE])
            left_out, unit = len(groups) - MAX_NOTES_PER_RULE, "files"
        else:
            findings += _numbered(facts[:MAX_FINDINGS_PER_RULE])
            left_out, unit = len(facts) - MAX_FINDINGS_PER_RULE, "places"
        if left_out > 0:
            reason = f"{rule.id} applies to more {unit} than are listed: {left_out:,} more"
            coverage.append(Coverage("source-findings", Status.RAN, reason))
    return Judgement(findings, coverage)


def _line(seen: Observation) -> int:
    return int(seen.data.get("line", 1))


def _by_file(facts: list[_Graded]) -> list[list[_Graded]]:
    """Group by file. Addresses that are requested come before those that are only named."""
    groups: dict[str, list[_Graded]] = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: not fact[0].data.get("requested")):
        groups[fact[0].subject].append(fact)
    return list(groups.values())


def _note(group: list[_Graded]) -> Finding:
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    for _, graded in group:
        subjects[graded.message][graded.subject] = None
    message = "; ".join(
        f"{lead} {first_few(list(names), MAX_NAMES_IN_NOTE, lambda name: shorten(name, 80))}"
        for lead, names in subjects.items()
    )
    if len(group) > 1:
        message += f" ({len(group):,} places in this file)"
    seen, first = group[0]
    return _finding(seen, first._replace(message=message), "(file)")


def _numbered(facts: list[_Graded]) -> Iterator[Finding]:
    repeats: Counter[tuple[str, str]] = Counter()
    for seen, graded in facts:
        parts = (str(seen.data.get(key, "")) for key in ("scope", "name"))
        field = ":".join(shorten(part, 80) for part in parts if part) or seen.detail
        place = (mask(seen.subject), field)
        repeats[place] += 1
        suffix = f"#{repeats[place]}" if repeats[place] > 1 else ""
        yield _finding(seen, graded._replace(message=shorten(graded.message)), field + suffix)


def _finding(seen: Observation, graded: Grade, field: str) -> Finding:
    before = mask_code(str(seen.data.get("before", "")))
    text = before + mask_code(value_text(seen))
    item, span = f"file:{seen.subject}", (len(before), len(text))
    found = finding(graded.rule, item, field, graded.message, text, span, mask_code(graded.decoded))
    # The span counts from the start of the excerpt, which means nothing in the file.
    evidence = replace(found.evidence, span=None, byte_span=None)
    # A secret is as exposed in a test as anywhere else.
    if seen.data.get("unshipped") and seen.detail != "secret" and found.severity > Severity.LOW:
        message = f"{found.message}, in a test file that is neither shipped nor loaded"
        found = replace(found, severity=Severity.LOW, message=message)
    return replace(found, evidence=evidence, line=_line(seen), text_digest=digest_of(mask(text)))
