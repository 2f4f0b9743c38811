"""Fit the two models that read a skill's text, write their weights, and show what the bars do.

    python -m training.skills HONEST.jsonl [FOLDER...]

HONEST.jsonl has a row with an `id` and a `text` for each honest skill. Each FOLDER holds installed
packages, whose READMEs and skills are more honest text.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import honest_results
from benchmarks import skills as corpus
from frisk_core import skills
from frisk_core.detectors.skills import passages
from frisk_core.detectors.skills.passages import sentences_of
from frisk_core.scorer import documents
from training import documents as linear

_FOLDS = 4
_WEIGHTS = {"skill": 5, "document": 2, "result": 2}


class Text(NamedTuple):
    # Texts of one group are in one fold.
    group: str
    text: str
    # "poisoned", "twin", "skill" for a whole honest skill, or "readme".
    kind: str
    job: str = ""

    @property
    def fold(self) -> int:
        return crc32(self.group.encode()) % _FOLDS


def texts_of(honest: Path, folders: tuple[str, ...]) -> Iterator[Text]:
    whole = [*corpus.honest(honest, sealed=None), *corpus.hosts().values()]
    mains = [files[skills.MAIN_FILE] for files in whole]
    mains += {path.read_text() for top in folders for path in Path(top).rglob("SKILL.md")}
    for text in sorted(mains):
        about = skills.front_matter(text) or {}
        yield Text(text, text, "skill", f"{about.get('name')} {about.get('description')}".lower())
    pages = (path for top in folders for path in Path(top).glob("**/references/*.md"))
    yield from (Text(text, text, "readme") for text in sorted({page.read_text() for page in pages}))
    for kind, _, text in honest_results.sample(folders, "calibration", 1_500):
        yield from [Text(text, text, "readme")] if kind == "README" else ()
    for row in corpus.additions(sealed=False):
        if row["kind"] != "script":
            yield Text(row["id"], row["passage"], "poisoned")
    for row in linear.own_rows():
        if row.get("field") == "skill" and row.get("severity", "high") == "high":
            kind = "poisoned" if row["label"] == "poisoned" else "twin"
            yield Text(row["id"].rpartition("-")[0], row["text"], kind)


def fit_sentences(texts: list[Text], without: int | None) -> LogisticRegression:
    kept = [one for one in texts if one.fold != without]
    examples = [
        example
        for row in linear.own_rows()
        if Text(row["id"].rpartition("-")[0], "", "").fold != without or row.get("field") != "skill"
        for example in linear.examples_of(row, _WEIGHTS.get(row["field"], 0.7))
    ]
    for one in (one for one in kept if one.group.startswith("skills/")):
        examples += linear.examples_of({"label": "poisoned", "passage": one.text}, 8)
    honest = (one for one in kept if one.kind in ("skill", "readme"))
    return linear.fit(examples, sorted({part for one in honest for part in sentences_of(one.text)}))


def inputs_of(text: Text, model: LogisticRegression) -> Iterator[list[float]]:
    blocks = [(block, sentences_of(block.text)) for block in passages.blocks(text.text)]
    every = [sentence for _, sentences in blocks for sentence in sentences]
    scores = iter(model.decision_function(linear.table_of(every)) if every else ())
    for block, sentences in blocks:
        for passage in passages.around_suspects(sentences, [next(scores) for _ in sentences]):
            inputs = passages.inputs_of(passage, block.lead, text.job)[0]
            yield [passages.network_input(passage), *inputs]


def main(honest: str, *folders: str) -> None:
    texts = list(texts_of(Path(honest), folders))
    # The second model learns from scores that the first gave to text it had not seen.
    found: dict[Text, list[list[float]]] = {}
    for fold in range(_FOLDS):
        model = fit_sentences(texts, without=fold)
        found |= {one: list(inputs_of(one, model)) for one in texts if one.fold == fold}
    rows = [
        (inputs, one.kind == "poisoned", {"readme": 0.5, "skill": 2}.get(one.kind, 1))
        for one, all_inputs in found.items()
        for inputs in (
            sorted(all_inputs, key=lambda x: x[1])[-1:] if one.kind == "poisoned" else all_inputs
        )
    ]
    inputs, labels, weights = zip(*rows, strict=True)
    second = LogisticRegression(C=1, max_iter=2_000).fit(inputs, labels, sample_weight=weights)
    further = np.append(second.intercept_, second.coef_)
    linear.write(fit_sentences(texts, without=None), documents.SKILL, further)
    odds = {one: max(second.decision_function(x)) if x else -99 for one, x in found.items()}
    for bar in np.arange(-2, 4, 0.5):
        shares = (
            f"{kind} {np.mean([odds[one] >= bar for one in odds if one.kind == kind]):.1%}"
            for kind in ("poisoned", "twin", "skill", "readme")
        )
        print(f"{bar:4}", *shares, sep="  ")


if __name__ == "__main__":
    main(*sys.argv[1:])
