"""D5: a definition that governs, displaces or imitates other tools."""

from frisk_core.detectors.shadowing import forcing, foreign, governing, names, steering

RULES = (*governing.RULES, *forcing.RULES, *steering.RULES, *names.RULES, *foreign.RULES)
MATCHERS = (*governing.MATCHERS, *forcing.MATCHERS, *steering.MATCHERS)
