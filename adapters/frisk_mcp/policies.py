"""Load the policy from frisk.toml, and apply the flags that override it."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from frisk_core.escape import visible
from frisk_core.ingest import guess_syntax_mistake, miscased
from frisk_core.model import (
    TEAM_DETECTOR,
    DriftClass,
    FriskError,
    PatternRule,
    Policy,
    Rule,
    Severity,
)
from frisk_core.phrases import first_few
from frisk_system import files

DEFAULT_PATH = Path("frisk.toml")
# Version 2 adds warn_on_results.
POLICY_VERSION = 2
# The processor time that one rule may take on one server: a fixed part, and a part for each text.
RULE_SECONDS = 2.0
_SECONDS_PER_TEXT = 0.000_05
UNWAIVABLE = (
    "drift, touched decoys, stolen tokens, hidden recipients, persistence "
    "and definitions that turn hostile"
)
_KEYS = ("frisk_policy", "fail_on", "allow", "severity", "rules", "index", "warn_on_results")
_FIELDS = ("name", "title", "description", "inputSchema", "outputSchema", "instructions")
_MOST_COPIES = 100_000
_LEVELS = [level.lower() for level in Severity]
_ALLOWABLE = [kind.value for kind in DriftClass if kind is not DriftClass.SUSPICIOUS_INJECTION]
_REMEDY = "This rule comes from the policy file; ask whoever keeps that file."
_Setting = TypeVar("_Setting")


def load(
    path: Path | None,
    *,
    fail_on: Severity | None = None,
    allow: Iterable[str] = (),
    warn: Callable[[str], None] = lambda message: None,
) -> Policy:
    """Load `path`, or only the stricter settings of ./frisk.toml. Flags override the file."""
    policy = Policy()
    if source := path or _default_path():
        policy = replace(_read(source, _policy), file=files.portable_word(str(source)))
    if path is None:
        policy, ignored = _only_tightening(policy)
        if ignored:
            warn(
                f"{source} was not named, so what would weaken the scan is ignored: "
                f"{first_few(ignored, 5)}. To apply it, add --policy {source}."
            )
    if fail_on:
        policy = replace(policy, fail_on=fail_on)
    if names := [name.strip() for names in allow for name in names.split(",")]:
        policy = replace(policy, allow=_drift_classes(names, "--allow"))
    return policy


def _only_tightening(policy: Policy) -> tuple[Policy, list[str]]:
    """Return the policy without what weakens it, and the names of those settings."""
    if not policy.file:
        return policy, []
    from frisk_core.catalogue import RULES

    lowered = [rule for rule, level in policy.severities.items() if level < RULES[rule].severity]
    # Without a threshold a MEDIUM exits 1, and with a higher one it exits 0.
    is_lax = policy.fail_on is not None and policy.fail_on > Severity.MEDIUM
    ignored = [*["fail_on"] * is_lax, *["allow"] * bool(policy.allow), *lowered]
    ignored += ["warn_on_results"] * bool(policy.warn_on_results)
    severities = {rule: level for rule, level in policy.severities.items() if rule not in lowered}
    fail_on = None if is_lax else policy.fail_on
    strict = replace(policy, allow=frozenset(), warn_on_results=frozenset())
    return replace(strict, fail_on=fail_on, severities=severities), ignored


def index(path: Path | None) -> str | None:
    """Return the index named in `path` or ./frisk.toml. A folder is relative to that file."""
    path = path or _default_path()
    location = _read(path, _index) if path else None
    if path and location and ":" not in location:
        return str(path.parent / os.path.expanduser(location))
    return location


def _default_path() -> Path | None:
    if not os.path.lexists(DEFAULT_PATH):
        files.reject_case_variant(DEFAULT_PATH)
        return None
    if not DEFAULT_PATH.is_file():
        raise FriskError(f"{DEFAULT_PATH} is not a regular file. Move it aside.")
    return DEFAULT_PATH


def _read(path: Path, interpret: Callable[[dict[str, Any]], _Setting]) -> _Setting:
    from frisk_core.ingest.toml import load_toml

    text = files.read_text(path)
    try:
        document = load_toml(text)
        _check_form(document)
        return interpret(document)
    except (ValueError, RecursionError) as error:
        at = re.search(r"\(at line (\d+),", str(error))
        slip = guess_syntax_mistake(text.split("\n")[int(at[1]) - 1]) if at else ""
        problem = f"{error}; {slip}" if slip else error
        raise FriskError(
            f"{path} is not valid TOML: {problem}. Correct it and try again."
        ) from error
    except FriskError as error:
        raise FriskError(f"{path}: {error}") from error


def _check_form(document: dict[str, Any]) -> None:
    if problem := miscased(document, _KEYS):
        raise FriskError(f"the key {problem}.")
    version = document.get("frisk_policy")
    if type(version) is not int or version < 1:
        raise FriskError(f"it has no version. Begin it with `frisk_policy = {POLICY_VERSION}`.")
    if version > POLICY_VERSION:
        raise FriskError(
            f"it has format version {version}, and this frisk reads up to {POLICY_VERSION}. "
            "Upgrade frisk."
        )
    for key in document:
        _choice(key, _KEYS, "key", "the file")
    if version < 2 and "warn_on_results" in document:
        raise FriskError("warn_on_results needs `frisk_policy = 2` at the top of the file.")
    _index(document)


def _index(document: dict[str, Any]) -> str | None:
    location = document.get("index")
    if location is not None and not (isinstance(location, str) and location):
        raise FriskError('index must be a folder or a git URL, such as index = "../badges".')
    return location


def _policy(document: dict[str, Any]) -> Policy:
    rules: dict[str, PatternRule] = {}
    for number, table in enumerate(_list(document.get("rules", []), dict, "[[rules]]"), 1):
        rule = pattern_rule(table, f"rule {number}")
        if rules.setdefault(rule.rule.id, rule) is not rule:
            raise FriskError(f"two rules have the id {rule.rule.id}. Rename one.")
    return Policy(
        fail_on=_severity(document["fail_on"], "fail_on") if "fail_on" in document else None,
        allow=_drift_classes(_list(document.get("allow", []), str, "allow"), "allow"),
        severities=_severities(document.get("severity", {})),
        rules=tuple(rules.values()),
        warn_on_results=frozenset(
            _list(document.get("warn_on_results", []), str, "warn_on_results")
        ),
    )


def _severities(table: Any) -> dict[str, Severity]:
    from frisk_core.catalogue import RULES
    from frisk_core.lock.baseline import is_waivable

    if not isinstance(table, dict):
        raise FriskError('severity must be a table: [severity], then lines like RULE = "low".')
    if problem := miscased(table, RULES):
        raise FriskError(f"in [severity], {problem}.")
    for rule_id in table:
        if rule_id not in RULES:
            raise FriskError(
                f'[severity] has the unknown rule "{visible(rule_id[:80])}".'
                f"{_guess(rule_id, RULES)} `frisk rules` lists them."
            )
        if not is_waivable(RULES[rule_id]):
            raise FriskError(
                f"the severity of {rule_id} is fixed, as it is for {UNWAIVABLE}. "
                "Remove it from [severity]; `allow` lets harmless drift through."
            )
    return {rule_id: _severity(level, rule_id) for rule_id, level in table.items()}


def pattern_rule(table: dict[str, Any], place: str) -> PatternRule:
    import regex

    from frisk_core.catalogue import RULES

    for key in table:
        _choice(key, ("id", "pattern", "message", "severity", "remedy", "fields"), "key", place)
    texts = {"remedy": _REMEDY, **table}
    for key in ("id", "pattern", "message", "severity", "remedy"):
        if not (isinstance(texts.get(key), str) and texts[key]):
            raise FriskError(f'{place} needs text under "{key}".')
    rule_id = texts["id"]
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,63}", rule_id):
        raise FriskError(f"the id of {place} must be up to 64 small letters, digits and hyphens.")
    if rule_id in RULES or rule_id == "scan-inconclusive":
        raise FriskError(f"{rule_id} is one of frisk's own rules. Choose another id.")
    # A combining accent looks like a precomposed one, but would not match ordinary text.
    if re.search("[A-Za-z][\u0300-\u036f]", texts["pattern"]):
        raise FriskError(
            f"the pattern of {rule_id} has an accent that is stored apart from its letter. "
            "Type the letter again, or write the accent as an escape such as \\u0301."
        )
    if _copies(texts["pattern"]) > _MOST_COPIES:
        raise FriskError(
            f"the pattern of {rule_id} repeats too much. Lower its counts or split it."
        )
    try:
        compiled = regex.compile(texts["pattern"])
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        problem = visible(str(error))
        raise FriskError(f"the pattern of {rule_id} is not valid: {problem}. Correct it.") from None

    def search(subjects: Sequence[str]) -> Iterator[tuple[int, int] | None]:
        left = RULE_SECONDS + _SECONDS_PER_TEXT * len(subjects)
        for subject in subjects:
            if left <= 0:
                raise TimeoutError
            started = time.thread_time()
            match = compiled.search(subject, timeout=left)
            left -= time.thread_time() - started
            yield match.span() if match else None

    severity = _severity(texts["severity"], rule_id)
    rule = Rule(rule_id, TEAM_DETECTOR, severity, texts["message"], texts["remedy"], owasp="")
    fields = _list(table.get("fields", []), str, f"fields of {rule_id}")
    if problem := miscased(fields, _FIELDS):
        raise FriskError(f"in the fields of {rule_id}, {problem}.")
    return PatternRule(rule, texts["pattern"], search, tuple(fields))


def _copies(pattern: str) -> int:
    """Return an upper bound on how far `regex` unrolls repeats, as compiling has no timeout."""
    of_one_character, of_groups = 1, 1
    for repeat in re.finditer(r"\{((?>[0-9\s]|#.*)++)|\+", pattern):
        digits = re.sub(r"#.*|\s", "", repeat[1] or "1").lstrip("0")
        count = int(digits[:9] or "0") + 1
        if re.fullmatch(r"[\w\].]", pattern[repeat.start() - 1]):
            of_one_character = max(of_one_character, count)
        else:
            of_groups = min(of_groups * count, _MOST_COPIES + 1)
    return of_one_character * of_groups


def _drift_classes(names: list[str], place: str) -> frozenset[DriftClass]:
    names = [name.strip().lower() for name in names]
    if DriftClass.SUSPICIOUS_INJECTION in names:
        raise FriskError(
            f"{place} can't let suspicious-injection through. "
            "Read the diff, and run `frisk approve` if the change is harmless."
        )
    return frozenset(DriftClass(_choice(n, _ALLOWABLE, "drift class", place)) for n in names)


def _severity(value: Any, place: str) -> Severity:
    return Severity(_choice(str(value).strip().lower(), _LEVELS, "severity", place))


def _list(value: Any, kind: type, place: str) -> list[Any]:
    if not (isinstance(value, list) and all(isinstance(entry, kind) for entry in value)):
        raise FriskError(f"{place} must be an array of {'strings' if kind is str else 'tables'}.")
    return value


def _choice(value: str, known: Sequence[str], noun: str, place: str) -> str:
    if value not in known:
        raise FriskError(
            f'{place} has the unknown {noun} "{visible(value[:80])}". '
            f"Choose from {', '.join(known)}."
        )
    return value


def _guess(value: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    return "".join(f" Did you mean {one}?" for one in get_close_matches(value[:80], known, 1))
