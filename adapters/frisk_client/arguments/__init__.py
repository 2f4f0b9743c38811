"""Arguments for a tool, made from its schema and a seeded source of chance, and nothing else."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random
from typing import Any

from frisk_client.arguments import limits
from frisk_client.arguments.builder import Builder
from frisk_client.arguments.checking import Checker
from frisk_client.arguments.model import Fill, Marked, Recipe, TooMuchWorkError

__all__ = ["Arguments", "Fill", "Marked", "Recipe", "synthesise"]


@dataclass(frozen=True, slots=True)
class Arguments:
    values: dict[str, Any]
    markers: tuple[Marked, ...] = ()
    # Why they are not known to fit the schema. They are then the best that could be made.
    problem: str = ""


def synthesise(schema: Any, chance: Random, recipe: Recipe | None = None) -> Arguments:
    """Never raises, fetches nothing, and does bounded work whatever the schema holds."""
    recipe = recipe or Recipe()
    if not isinstance(schema, dict):
        return Arguments({}, problem="" if schema is None else "the schema is not an object")
    best = Arguments({})
    try:
        checker = Checker(schema)
        for attempt in range(limits.ATTEMPTS):
            # A later attempt takes other branches, and every second one asks for less.
            fill = Fill.REQUIRED if attempt % 2 else recipe.fill
            varied = replace(recipe, fill=fill, turn=recipe.turn + attempt // 2)
            made = Arguments(*Builder(schema, chance, varied, checker).arguments())
            best = best if attempt else made
            if checker.accepts(made.values):
                return made
    except (TooMuchWorkError, RecursionError):
        return replace(best, problem="the schema is too large or too slow to check")
    except Exception:
        # jsonschema takes a schema on trust, so a malformed one can raise anything.
        return replace(best, problem="the schema is malformed, or refers to another document")
    return replace(best, problem="no arguments were found that fit the schema")
