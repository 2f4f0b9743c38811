"""Compare two launches, and name the variables that change which code a launch runs.

A launch, held in a `Target`, is a server's command or URL, package, settings and local code.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from frisk_core.model import DriftClass, Target
from frisk_core.secrets import arguments
from frisk_core.secrets.credentials import PLACEHOLDER

_ALWAYS_LOAD = (
    r"LD_(?:PRELOAD|AUDIT|LIBRARY_PATH)|DYLD_\w+|GCONV_PATH|OPENSSL_(?:CONF|MODULES|ENGINES)"
    r"|PYTHON(?:PATH|HOME|STARTUP|USERBASE|PYCACHEPREFIX|INSPECT)|NODE_(?:PATH|REPL_EXTERNAL_MODULE)"
    r"|BASH_ENV|BASH_FUNC_.*|ZDOTDIR|PERL5?(?:OPT|LIB)|RUBY(?:OPT|LIB)|PHPRC|PHP_INI_SCAN_DIR"
    r"|CLASSPATH|DOTNET_STARTUP_HOOKS|CORECLR_PROFILER\w*"
    r"|GIT_(?:SSH|SSH_COMMAND|EXEC_PATH|ASKPASS|CONFIG\w*)"
    r"|NPM_CONFIG_(?:SCRIPT_SHELL|CALL|PACKAGE|GIT|USERCONFIG|GLOBALCONFIG)"
    r"|UV_(?:CONFIG_FILE|ENV_FILE)|PIP_CONFIG_FILE"
)
# (names, value) patterns: a variable loads code if its value matches, or is hidden from frisk.
_LOAD_IF = (
    (
        r"(?:NPM_CONFIG_)?NODE_OPTIONS|BUN_OPTIONS",
        r"(?<![\w-])(?:-r|--(?:require|import|preload|loader|inspect|env.file|openssl.config"
        r"|experimental.(?:loader|config.file)|snapshot.blob))(?![A-Za-z])",
    ),
    (r"_?JAVA_(?:TOOL_)?OPTIONS|JDK_JAVA_OPTIONS", r"agent|-cp|class-?path|-XX:(?:On|\w*File)|@"),
    (r"PYTHONWARNINGS", r"\w\.\w"),
    # A relative path points into the project, which then controls what is loaded from it.
    (
        r"PATH|HOME|XDG_(?:CONFIG|CACHE|DATA)_HOME|NPM_CONFIG_(?:PREFIX|CACHE)|UV_(?:CACHE|TOOL)_DIR",
        r"(?:^|(?<!\b[A-Za-z]):|;)(?:[\w.](?!:[/\\])|\$\{?(?:workspace|CLAUDE_P|PWD|cwd))",
    ),
    (r"UV_PYTHON", r"[/\\]"),
)
_CHOOSE_PACKAGES = (
    r"(?:NPM_CONFIG|PNPM_CONFIG|BUN_CONFIG|YARN|COREPACK_NPM)_.*REGISTRY(?:_SERVER)?"
    r"|(?:UV|PIP)_(?:\w*INDEX(?:_URL)?|FIND_LINKS|OVERRIDE|(?:BUILD_)?CONSTRAINT)"
    r"|UV_PYTHON_INSTALL_MIRROR|GOPROXY"
)
_INTERCEPT = (
    r"(?:NPM_CONFIG_|PIP_)?(?:HTTPS?_|ALL_)?PROXY|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED"
    r"|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NPM_CONFIG_(?:CA|CAFILE|STRICT_SSL)"
    r"|UV_INSECURE_HOST|PIP_(?:TRUSTED_HOST|CERT)"
)


def loads_code(name: str, value: str) -> bool:
    if _is(_ALWAYS_LOAD, name):
        return bool(value)
    patterns = [pattern for names, pattern in _LOAD_IF if _is(names, name)]
    is_unseen = PLACEHOLDER in value or (name.upper().endswith("OPTIONS") and "$" in value)
    return any(is_unseen or re.search(pattern, value) for pattern in patterns)


def chooses_packages(name: str, value: str) -> bool:
    """Return whether a variable points a package runner at another registry."""
    return bool(value) and _is(_CHOOSE_PACKAGES, name)


def redirects_fetch(name: str, value: str) -> bool:
    """Return whether a variable can redirect downloads, by a registry, proxy or certificate."""
    return chooses_packages(name, value) or (bool(value) and _is(_INTERCEPT, name))


def _is(names: str, name: str) -> bool:
    # npm, and every program on Windows, ignores the case of a name.
    return re.fullmatch(names, name[:200].upper().replace("-", "_")) is not None


# In an integrity string, this separates the hash from a platform-specific wheel's tags.
PLATFORM_MARK = "#"
# The parts of a launch. Each is the field of the finding that reports its change.
COMMAND, PACKAGE, SETTINGS, CODE = "launch", "package", "settings", "code"


class Change(NamedTuple):
    """A changed value, None on a side that lacks it. Equal sides mean a masked value changed."""

    name: str
    old: str | None
    new: str | None


class Difference(NamedTuple):
    part: str
    drift: DriftClass
    reason: str
    changes: tuple[Change, ...]


def portable(target: Target) -> Target:
    """Drop what differs between machines, such as the hash of one platform's wheel."""
    integrity = None if PLATFORM_MARK in (target.integrity or "") else target.integrity
    return replace(target, file=None, sandbox=None, integrity=integrity)


def is_launch(target: Target | None) -> bool:
    """Return whether the target has a command or URL. A paste or saved listing has neither."""
    return bool(target and (target.command or target.url))


def starts_the_same(approved: Target, target: Target) -> bool:
    """Return whether the command and settings match, ignoring the package and the code."""
    return (
        is_launch(approved)
        and is_launch(target)
        and not any(_command(approved, target))
        and not any(_settings(approved, target))
    )


def differences(approved: Target, target: Target) -> list[Difference]:
    """Return the differences between two launches, skipping parts that either did not record."""
    target = portable(target)
    checks = (_command, _package, _settings, _code)
    return [difference for check in checks for difference in check(approved, target)]


def _command(old: Target, new: Target) -> Iterator[Difference]:
    if not is_launch(old) or not is_launch(new):
        return
    before, after = _words(old), _words(new)
    if old.settings is None and new.settings is not None:
        before, digest = _masked_again(before, is_url=bool(old.url))
        if _fits(before, after):
            before = after
            if digest and digest != new.hidden.get("url" if new.url else "command"):
                yield Difference(COMMAND, DriftClass.PRIVILEGE_GAIN, "", (Change(COMMAND, "", ""),))
    # Pinning the command to the approved version is not a change.
    is_pinned = old.version and _unversioned(after, old) == before
    if before != after and not is_pinned:
        is_bump = old.package and _unversioned(before, old) == _unversioned(after, new)
        drift = DriftClass.VERSION_BUMP if is_bump else DriftClass.PRIVILEGE_GAIN
        shown = (old.url and before[0]) or shlex.join(before), new.url or shlex.join(after)
        yield Difference(COMMAND, drift, "", (Change(COMMAND, *shown),))


def _words(target: Target) -> tuple[str, ...]:
    return (target.url,) if target.url else target.command


@lru_cache(maxsize=1024)
def _masked_again(words: tuple[str, ...], *, is_url: bool) -> tuple[tuple[str, ...], str]:
    """Re-mask the command of an entry without settings, which was stored with less masking.

    Also return the digest of the masked values, or "" if none exist or some were already masked.
    """
    masked = [arguments.mask_address(words[0])] if is_url else arguments.mask_arguments(words)
    unknowns = [value for word in masked for value in word.unknowns]
    is_known = unknowns and not any(PLACEHOLDER in word for word in words)
    digest = arguments.digest_of("url" if is_url else "command", unknowns) if is_known else ""
    return tuple(word.text for word in masked), digest


def _fits(masked: tuple[str, ...], words: tuple[str, ...]) -> bool:
    """Say whether `words` are the same, apart from what `masked` hides."""
    return len(masked) == len(words) and all(
        one == word
        or (
            one.count(PLACEHOLDER) in (1, 2)
            and re.fullmatch(".*".join(map(re.escape, one.split(PLACEHOLDER))), word)
        )
        for one, word in zip(masked, words, strict=True)
    )


def _unversioned(words: tuple[str, ...], target: Target) -> tuple[str, ...]:
    pins = {f"{target.package}{joint}{target.version}" for joint in ("@", "==")}
    return tuple(str(target.package) if word in pins else word for word in words)


def _package(old: Target, new: Target) -> Iterator[Difference]:
    changed = {
        key: Change(key, getattr(old, key), getattr(new, key))
        for key in ("ecosystem", "package", "version", "integrity")
        if getattr(old, key) and getattr(new, key) and getattr(old, key) != getattr(new, key)
    }
    if "ecosystem" in changed or "package" in changed:
        drift, reason = DriftClass.PRIVILEGE_GAIN, "it is another package"
    elif "version" in changed:
        drift, reason = DriftClass.VERSION_BUMP, ""
    elif changed:
        drift, reason = DriftClass.SUSPICIOUS_INJECTION, "the same version has other contents"
    else:
        return
    yield Difference(PACKAGE, drift, reason, tuple(changed.values()))


def _settings(old: Target, new: Target) -> Iterator[Difference]:
    if old.settings is None or new.settings is None:
        return
    changes = {change.name: change for change in _changes(old.settings, new.settings)}
    for name, _, _ in _changes(old.hidden, new.hidden):
        # A command that visibly differs has a finding of its own.
        if name not in ("command", "url") or _unversioned(_words(old), old) == _unversioned(
            _words(new), new
        ):
            changes.setdefault(name, Change(name, "", ""))
    if changes:
        yield Difference(SETTINGS, DriftClass.PRIVILEGE_GAIN, "", tuple(changes.values()))


def _code(old: Target, new: Target) -> Iterator[Difference]:
    if old.settings is not None and new.settings is not None and old.code != new.code:
        changes = (
            Change(name, before and f"sha256 {before[:12]}", after and f"sha256 {after[:12]}")
            for name, before, after in _changes(old.code, new.code)
        )
        yield Difference(CODE, DriftClass.CODE_CHANGED, "", tuple(changes))


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield Change(name, old.get(name), new.get(name))
