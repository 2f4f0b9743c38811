"""`frisk rules`."""

from __future__ import annotations

import json

import click

from frisk_cli import console, options
from frisk_core import RULES
from frisk_core.model import DETECTORS, Rule


@click.command("rules")
@options.format_option
def command(format: str) -> None:
    """List every rule."""
    place = list(DETECTORS).index
    rules = sorted(RULES.values(), key=lambda r: (place(r.detector), -r.severity.rank, r.id))
    console.write_text(_as_json(rules) if format == "json" else _as_table(rules))


def _as_json(rules: list[Rule]) -> str:
    keys = ("id", "detector", "severity", "confidence", "summary", "remedy", "owasp")
    entries = [{key: getattr(rule, key) for key in keys} for rule in rules]
    return json.dumps({"schema_version": 1, "rules": entries}, indent=2) + "\n"


def _as_table(rules: list[Rule]) -> str:
    width = max(len(rule.id) for rule in rules)
    lines = []
    for detector in dict.fromkeys(rule.detector for rule in rules):
        lines.append(f"{detector} {DETECTORS.get(detector, '')}".rstrip())
        lines += (
            f"  {rule.severity:<8}  {rule.id:<{width}}  {rule.summary}"
            for rule in rules
            if rule.detector == detector
        )
        lines.append("")
    return "\n".join([*lines, "`frisk explain RULE` gives the remedy and examples.\n"])
