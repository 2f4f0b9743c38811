"""Write docs/rules.md from the rules, and docs/options.md from the command line."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from frisk_cli.main import frisk
from frisk_core import RULES, Rule
from frisk_core.lock.baseline import is_waivable
from frisk_core.model import DETECTORS

DOCS = Path(__file__).resolve().parents[1] / "docs"
NOTICE = "<!-- Written by `make docs` (scripts/generate_docs.py). Don't edit. -->"
# An option that this many commands describe alike is described once.
SHARED_BY = 3

RULES_INTRODUCTION = """\
Each id links to the file that declares the rule.
`frisk explain RULE` adds a rule's examples, and [Detection](detection.md) says how rules are
applied and scored. The severity is the usual one: a finding can be graded by its evidence or by a
[policy](ci.md#a-team-policy). A rule marked † can't be accepted by a baseline or regraded by a
policy. OWASP
ids are those of the MCP Top 10."""
OPTIONS_INTRODUCTION = """\
Every option, as `--help` describes it. [Scan a server](scan.md) has the targets and the exit
codes."""

Row = tuple[str, str, str]


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = list(headings)
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, *rows)]
    first, *rest = (f"| {line} |" for line in lines)
    return "\n".join([first, "|---" * len(head) + "|", *rest])


def prose(text: str) -> str:
    """Help text as Markdown: flags become code, and nothing else becomes markup."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    for place in range(0, len(parts), 2):
        plain = re.sub(r"[<*$]", r"\\\g<0>", parts[place])
        parts[place] = re.sub(r"(?<![\w-])--[a-z][a-z0-9-]*", r"`\g<0>`", plain)
    return "".join(parts)


def page(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"# {title}", NOTICE, *blocks]) + "\n"


def file_of(rule: Rule) -> str:
    """Return the file that declares the rule: of those that hold it, the one that spells its id."""
    holders = (
        Path(module.__file__)
        for name, module in sorted(sys.modules.items())
        if name.startswith("frisk_core.") and module.__file__
        if any(value is rule for value in vars(module).values())
    )
    path = max(holders, key=lambda path: f'"{rule.id}"' in path.read_text("utf-8"))
    return path.relative_to(DOCS.parent).as_posix()


def rule_row(rule: Rule) -> tuple[str, ...]:
    name = f"[`{rule.id}`](../{file_of(rule)})" + ("" if is_waivable(rule) else " †")
    return name, rule.severity, rule.confidence, rule.owasp, prose(rule.summary), prose(rule.remedy)


def rules_page() -> str:
    blocks = [RULES_INTRODUCTION]
    for detector, name in DETECTORS.items():
        rules = [rule for rule in RULES.values() if rule.detector == detector]
        rules.sort(key=lambda rule: (-rule.severity.rank, rule.id))
        headings = ("Rule", "Severity", "Confidence", "OWASP", "Finding", "Remedy")
        blocks += [f"## {detector} {name}", table(headings, map(rule_row, rules))]
    return page("Rules", blocks)


def contexts(context: click.Context | None = None) -> Iterator[click.Context]:
    """Yield a context for each command that does a job, in the order of `--help`."""
    context = context or click.Context(frisk, info_name="frisk")
    group = context.command
    if not isinstance(group, click.Group):
        yield context
        return
    for name in group.list_commands(context):
        if (command := group.get_command(context, name)) and not command.hidden:
            yield from contexts(click.Context(command, context, info_name=name))


def option_rows(context: click.Context) -> Iterator[Row]:
    for option in context.command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            usage, described = record
            effect, *notes = re.split(r"\s{2,}(?=\[)", described)
            notes = [part for note in notes for part in note[1:-1].split("; ")]
            default = "; ".join(note.removeprefix("default: ") for note in notes)
            yield f"`{usage}`", prose(effect), prose(default)


def options_page() -> str:
    commands = [(context, list(option_rows(context))) for context in contexts()]
    counts = Counter(row for _, rows in commands for row in rows)
    shared: dict[str, Row] = {}
    for row, count in counts.most_common():
        if count >= SHARED_BY:
            shared.setdefault(re.split(r"[ `,]", row[0])[1], row)
    flags = {row: flag for flag, row in shared.items()}
    headings = ("Option", "Effect", "Default and range")
    blocks = [
        OPTIONS_INTRODUCTION,
        "## Shared options",
        table(headings, [row for row in counts if row in flags]),
    ]
    for context, rows in commands:
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
        summary = (context.command.help or "").split("\n\n")[0]
        blocks += [f"## {context.command_path}", f"```text\n{usage}\n```", prose(summary)]
        if own := [row for row in rows if row not in flags]:
            blocks.append(table(headings, own))
        if common := [f"`{flags[row]}`" for row in rows if row in flags]:
            blocks.append(f"[Shared](#shared-options): {', '.join(common)}.")
    return page("Options", blocks)


PAGES = {"rules.md": rules_page, "options.md": options_page}

if __name__ == "__main__":
    for file_name, write in PAGES.items():
        (DOCS / file_name).write_text(write(), encoding="utf-8", newline="\n")
