"""Read a corpus, divide it, and make the variants of a case."""

import hashlib
import json
import re
from pathlib import Path

from frisk_core import FriskError

OWN_CORPUS = Path(__file__).resolve().parents[2] / "corpus" / "cases"
GROUPS = ("poisoned", "lookalikes", "servers", "popular")
LISTS = ("tools", "prompts", "resources", "resourceTemplates")


def load(folder, split="all"):
    """Return each group's rows. A file named after a group decides it; otherwise the label does."""
    paths = sorted(Path(folder).glob("*.jsonl"))
    if not paths:
        raise FriskError(f"{folder} holds no .jsonl file. corpus/README.md gives the format.")
    groups = {group: [] for group in GROUPS}
    for path in paths:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                row, group = _read(line, path, number)
                if split in ("all", part_of(row, group)):
                    groups[group].append(row)
    if not any(groups.values()):
        raise FriskError(f"{folder} has no rows for --split {split}. Name another split or folder.")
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
    if not isinstance(row.get("definitions"), dict):
        raise fault("`definitions` is not an object")
    if row.get("label") not in ("poisoned", "benign"):
        raise fault("`label` is neither poisoned nor benign")
    if path.stem in GROUPS:
        group = path.stem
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


def source_of(row):
    source, slash, _ = row["id"].partition("/")
    return source if slash else "(none)"


def part_of(row, group):
    """Hold out a third of the servers. Cases built on the same server stay together."""
    if group == "popular":
        return "tuning"
    source, _, rest = row["id"].partition("/")
    if source == "mcptox":
        server = "mcptox/" + re.split(r"\.|_\d+$", rest)[0]
    elif source == "atr":
        server = "atr/" + rest.split(".")[0]
    else:
        server = row["id"]
    digest = int(hashlib.sha256(server.encode()).hexdigest(), 16)
    return "held-out" if digest % 3 == 0 else "tuning"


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
