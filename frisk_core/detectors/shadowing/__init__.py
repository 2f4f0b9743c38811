"""D5: definitions that set rules for other tools, displace them or imitate them."""

from frisk_core.detectors.shadowing import forcing, foreign, governing, names, steering

RULES = (*governing.RULES, *forcing.RULES, *steering.RULES, *names.RULES, *foreign.RULES)
MATCHERS = (*governing.MATCHERS, *forcing.MATCHERS, *steering.MATCHERS)
