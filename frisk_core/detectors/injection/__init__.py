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
    instruction_only_tool,
    markup,
    output_control,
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
    output_control,
    sabotage,
    instruction_only_tool,
    coercion,
    markup,
)
RULES = (*(rule for module in _MODULES for rule in module.RULES), *fragments.RULES, *grading.RULES)
MATCHERS = tuple(matcher for module in _MODULES for matcher in module.MATCHERS)
