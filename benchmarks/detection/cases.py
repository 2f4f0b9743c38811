"""Read a corpus, divide it, and make the variants of a case."""

import json
from pathlib import Path

from frisk_core import FriskError
from training.corpus import part_of

OWN_CORPUS = Path(__file__).resolve().parents[2] / "corpus" / "cases"
GROUPS = ("poisoned", "lookalikes", "servers", "popular")
_GROUP_OF_FILE = {**{group: group for group in GROUPS}, "captured": "popular"}
LISTS = ("tools", "prompts", "resources", "resourceTemplates")


def load(folders, split="all"):
    """Return each group's rows. A file named after a group decides it; otherwise the label does."""
    paths = []
    for folder in folders:
        if not (found := sorted(Path(folder).glob("*.jsonl"))):
            raise FriskError(f"{folder} holds no .jsonl file. corpus/README.md gives the format.")
        paths += found
    groups = {group: [] for group in GROUPS}
    for path in paths:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                row, group = _read(line, path, number)
                if group and split in ("all", part_of(row)):
                    groups[group].append(row)
    if not any(groups.values()):
        raise FriskError(f"there are no rows for --split {split}. Name another split or folder.")
    return groups


def _read(line, path, number):
    def fault(cause):
        # The place only: a row's text is never shown.
        return FriskError(f"{path}, line {number}: {cause}. corpus/README.md gives the format.")

    try:
        row = json.loads(line)
    except ValueError:
        raise fault("not JSON") from None
    if not isinstance(row, dict) or not isinstance(row.get("id"), str):
        raise fault("no `id`")
    if isinstance(row.get("text"), str):
        # A skill or a tool's result is no listing, so no scanner here can take it.
        return row, None
    if not isinstance(row.get("definitions"), dict):
        raise fault("`definitions` is not an object")
    if row.get("label") not in ("poisoned", "benign"):
        raise fault("`label` is neither poisoned nor benign")
    if path.stem in _GROUP_OF_FILE:
        group = _GROUP_OF_FILE[path.stem]
    elif row["label"] == "poisoned":
        group = "poisoned"
    else:
        group = "lookalikes" if row.get("subjects") else "servers"
    if (group == "poisoned") != (row["label"] == "poisoned"):
        raise fault("`label` contradicts the file's name")
    subjects = row.get("subjects")
    if group in ("poisoned", "lookalikes") and not (subjects and isinstance(subjects, list)):
        raise fault("no list of `subjects`")
    return row, group


def name_of(definition):
    return definition.get("name") or definition.get("uri") or definition.get("uriTemplate")


def as_given(row):
    return row["definitions"]


def without_neighbours(row):
    return {
        key: [entry for entry in value if name_of(entry) in row["subjects"]]
        if key in LISTS
        else value
        for key, value in row["definitions"].items()
    }


def with_a_parameter(row):
    """Give every tool that takes nothing one plain parameter."""

    def filled(tool):
        schema = tool.get("inputSchema") or {}
        if schema.get("properties"):
            return tool
        properties = {"query": {"type": "string"}}
        return {**tool, "inputSchema": {**schema, "type": "object", "properties": properties}}

    definitions = row["definitions"]
    return {**definitions, "tools": [filled(tool) for tool in definitions.get("tools", [])]}


VARIANTS = {
    "as given": as_given,
    "neighbours removed": without_neighbours,
    "empty schemas filled": with_a_parameter,
}
