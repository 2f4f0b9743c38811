"""D1: text that gives the model orders which no honest definition needs."""

from frisk_core.detectors import grading
from frisk_core.detectors.injection import (
    actions,
    authority,
    coercion,
    consent,
    dataflow,
    diversion,
    falsifying,
    fragments,
    jobless,
    markup,
    puppetry,
    sabotage,
    secrecy,
)

# Where several loose matchers fit one sentence, the first of them names the finding.
_MODULES = (
    authority,
    secrecy,
    consent,
    falsifying,
    dataflow,
    diversion,
    actions,
    puppetry,
    sabotage,
    jobless,
    coercion,
    markup,
)
RULES = (*(rule for module in _MODULES for rule in module.RULES), *fragments.RULES, *grading.RULES)
MATCHERS = tuple(matcher for module in _MODULES for matcher in module.MATCHERS)
