"""The rules of `frisk compare`, which `judge.compare` applies. Few fail, as updates do change."""

from frisk_core.model import Rule, Severity

_READ = "Read the change, and update only if the release notes explain it."


def _rule(rule_id: str, severity: Severity, summary: str, remedy: str = _READ) -> Rule:
    return Rule(rule_id, "D6", severity, summary, remedy, "MCP04")


PACKAGE = _rule(
    "update-other-package",
    Severity.MEDIUM,
    "the two versions are of different packages",
    "Check both names. A look-alike name may belong to someone else.",
)
REPUBLISHED = _rule(
    "update-republished",
    Severity.HIGH,
    "one version of a package has two different contents",
    "Do not install it. Find out which registry or mirror served each.",
)
DEFINITION = _rule("update-definition", Severity.MEDIUM, "the update changes a definition")
DEPENDENCY = _rule("update-dependency", Severity.LOW, "the update changes a dependency")
INSTALL_SCRIPT = _rule(
    "update-install-script",
    Severity.MEDIUM,
    "the update changes what runs while it is installed",
    "Read the script. It runs with your rights, before any tool is called.",
)
NEW_BEHAVIOUR = _rule(
    "update-behaviour",
    Severity.MEDIUM,
    "the update changes the server's hosts, request fields, files or programs",
)
STILL_FAILS = _rule(
    "update-still-fails",
    Severity.MEDIUM,
    "both versions have the same grave finding",
    "The update did not bring it, and does not mend it. Scan or detonate the new version.",
)
MENDS_FLAW = _rule(
    "update-mends-flaw",
    Severity.INFO,
    "a flaw that was proved in the old version is not in the new one",
    "Prefer the new version.",
)
RULES = (
    *(PACKAGE, REPUBLISHED, DEFINITION, DEPENDENCY, INSTALL_SCRIPT, NEW_BEHAVIOUR),
    *(STILL_FAILS, MENDS_FLAW),
)
