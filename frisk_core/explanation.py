"""Says, sentence by sentence, how a text is judged. `frisk explain --text` prints this."""

from __future__ import annotations

from collections.abc import Iterator

from frisk_core.detectors import prose
from frisk_core.detectors.evidence import shorten
from frisk_core.detectors.matching import Hit
from frisk_core.detectors.subject import DESCRIPTION, AnalysedServer
from frisk_core.engine import scan
from frisk_core.escape import visible
from frisk_core.model import FriskError, Inventory
from frisk_core.text.reader import read

_PREFILTERED = "the prefilter sets the sentence aside, so a scan does not score it"
_LEGEND = "Scores are log-odds in tenths: 0 is an even chance, and 23 is ten to one."


def explain(text: str) -> str:
    """Judge `text` as the description of a server's only tool."""
    if not text.strip():
        raise FriskError("the text is empty; give a tool's description")
    inventory = Inventory(tools=({"name": "example", "description": text, "inputSchema": {}},))
    report = scan(inventory)
    found = [f"{f.severity} {f.rule.id}: {f.message}" for f in report.findings]
    lines = [*_sentences(text, inventory), _LEGEND, "", f"Verdict  {report.verdict}"]
    lines += [f"Finding  {line}" for line in found]
    return "".join(visible(line) + "\n" for line in lines)


def _sentences(text: str, inventory: Inventory) -> Iterator[str]:
    (subject,) = AnalysedServer(inventory).subjects
    for passage in read(text):
        scanned = {one.sentence: one for one in prose.judge_passage(passage, DESCRIPTION, subject)}
        for unfiltered in prose.judge_passage(passage, DESCRIPTION, subject, everything=True):
            sentence, score, hits, grade = scanned.get(unfiltered.sentence, unfiltered)
            if sentence not in scanned and grade.findings:
                grade = grade._replace(findings=[], reason=_PREFILTERED)
            hidden = f" (hidden in {passage.payload.encoding})" if passage.payload else ""
            yield f"Sentence {shorten(' '.join(sentence.text.split()))}{hidden}"
            yield from [f"Rule     {_match(hit)}" for hit in hits] or ["Rule     none matches"]
            yield f"Score    hostile {score.hostile}, flagged {score.flagged}"
            severity = max((hit.rule.severity for hit in grade.findings), default="none")
            yield f"Severity {severity}, because {grade.reason}"
            yield ""


def _match(hit: Hit) -> str:
    return f"{hit.rule.id} ({hit.strength.name.lower()}): {shorten(hit.message)}"
