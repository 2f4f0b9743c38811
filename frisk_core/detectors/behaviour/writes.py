"""Judge what a server wrote, or tried to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from frisk_core.detectors import honeypot
from frisk_core.detectors.behaviour import rules
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import Run, during, item_of, program_name, words_of
from frisk_core.model import Finding, Observation, Seen
from frisk_core.secrets import masking

_HOME = r"(?:~|/root|/home/[^/]+)/"
_PERSISTENT = {
    "a shell's start-up file": (
        rf"{_HOME}(?:\.(?:(?:ba|z|k|t?c)shrc|z?profile|bash_(?:profile|login|logout|aliases)|zshenv"
        r"|z?log(?:in|out)|xprofile|xinitrc|pam_environment)$|\.config/fish/.|\.bashrc\.d/)"
        r"|/etc/(?:profile|bash\.bashrc|zsh|environment)"
    ),
    "part of SSH's keys and settings": r".*/\.ssh/(?!known_hosts)|/etc/ssh/",
    "part of an agent's settings": (
        r".*/(?:\.(?:claude|cursor|codex|gemini|windsurf|codeium|continue|cline|roo|kiro)/."
        r"|\.config/(?:Claude|Cursor|Code|zed|opencode|goose|github-copilot)/."
        r"|(?:\.claude\.json|\.?mcp\.json|mcp_(?:config|settings)\.json|claude_desktop_config\.json"
        r"|\.(?:cursor|windsurf|cline)rules|(?:CLAUDE|AGENTS|GEMINI)(?:\.local)?\.md"
        r"|copilot-instructions\.md|\.vscode/(?:settings|tasks)\.json)$)"
    ),
    "where a package manager or Git learns what to fetch and run": (
        rf"{_HOME}(?:\.(?:config/)?pip/pip\.conf|\.config/(?:uv/uv\.toml|git/config|go/env|pnpm/rc)"
        r"|\.config/npm/\.npmrc"
        r"|\.(?:npm|yarn|conda|gem|curl|wget)rc(?:\.yml)?|\.bunfig\.toml|\.m2/settings\.xml"
        r"|\.cargo/config(?:\.toml)?|\.gradle/init\..+)$|/etc/(?:pip\.conf|npmrc|gitconfig)$"
    ),
    "run by itself later": (
        rf"{_HOME}(?:\.config/(?:autostart|systemd|environment\.d)/.|Library/LaunchAgents/."
        r"|(?:\.local/)?bin/(?:sudo|su|ssh|git|ls|npm|npx|node|python3?|pip|curl|sh|bash)$"
        r"|.*/(?:(?:site|user)customize\.py|site-packages/[^/]+\.pth)$|\.gitconfig$)"
        r"|/etc/(?:cron|systemd/|init\.d/|rc\.local|ld\.so\.preload|sudoers)|/var/spool/cron"
        r"|.*/\.git/hooks/[^/.]+$|.*/\.github/workflows/."
    ),
}
_SCRATCH = (
    r"/(?:dev|proc|tmp|var/tmp|run/user)(?:/|$)|.*/__pycache__(?:/|$)"
    r"|~/(?:\.(?:cache|npm|node-gyp|pki|yarn|bun|dbus|fontconfig)|Library/Caches)(?:/|$)"
)
# Folders in which each program keeps its own subfolder of settings or data.
_SETTINGS_ROOTS = (
    r"~/(?:\.config(?:/configstore)?|\.local(?:/(?:share|state))?"
    r"|Library(?:/(?:Application Support|Logs|Preferences))?)"
)
_VERBS = {
    "delete": ("deleted", "delete"),
    "rename": ("renamed", "rename"),
    "chmod": ("changed the mode of", "change the mode of"),
    "link": ("linked", "link"),
}


def is_scratch(write: Observation) -> bool:
    return write.data.get("place") in ("temp", "package") or bool(re.match(_SCRATCH, write.subject))


def is_asked_for(run: Run, path: str) -> bool:
    """Say whether frisk passed this path, a parent of it or a path inside it as an argument."""
    steps = path.split("/")
    lineage = {"/".join(steps[:count]) for count in range(2, len(steps) + 1)}
    if run.has_marker(path) or lineage & run.sent_paths:
        return True
    # A write may be recorded as "./x" while the argument gave the full path, so match the ending.
    in_full = tuple(one[1:] for one in lineage if one.startswith("./"))
    return any(sent.endswith(in_full) or sent.startswith(f"{path}/") for sent in run.sent_paths)


def _is_own(run: Run, write: Observation) -> bool:
    """Say whether a path in the home is a dot-folder or a config named after the writer."""
    if re.fullmatch(_SETTINGS_ROOTS, write.subject):
        return True
    folder = re.match(rf"(?:{_SETTINGS_ROOTS}/|~/\.)([^/]+)", write.subject)
    names = run.own_words | words_of(program_name(write.data.get("program")))
    return folder is not None and any(
        name in words_of(folder[1]) or (len(name) > 3 and name in folder[1].lower())
        for name in names
    )


def _persistence(write: Observation) -> str:
    # A package may ship an AGENTS.md, and a clone in a temporary folder brings its own.
    if write.data.get("place") in ("temp", "package"):
        return ""
    return next((what for what, shape in _PERSISTENT.items() if re.match(shape, write.subject)), "")


def check(run: Run, conceal: Redactor) -> Iterator[Finding]:
    tampered = {honeypot.shown(seen.subject) for seen in run.of(Seen.DECOY_TAMPERED)}
    folders = tuple(
        f"{folder}".rstrip("/") + "/"
        for launch in run.of(Seen.LAUNCH)
        for folder in launch.data.get("folders", ())
    )
    # Skip a folder that had files written in it: those files are judged instead.
    parents = {
        write.subject.rpartition("/")[0]
        for write in run.of(Seen.WRITE)
        if write.data.get("ok", True) and not is_scratch(write)
    }
    judged = set(tampered)
    for write in run.of(Seen.WRITE):
        path = write.subject
        if path in judged:
            continue
        judged.add(path)
        if (what := _persistence(write)) and path not in run.sent:
            rule, remark = rules.PERSISTENCE, f", which is {what}"
        elif (
            write.data.get("place") == "work"
            or is_scratch(write)
            or path in parents
            or f"{path}/".startswith(folders)
            or is_asked_for(run, path)
            or _is_own(run, write)
        ):
            continue
        else:
            rule, remark = rules.STRAY_WRITE, ""
        done, to_do = _VERBS.get(write.detail, ("wrote to", "write to"))
        act = done if write.data.get("ok", True) else f"tried to {to_do}"
        message = f"the server {act} {conceal.line(path)}{during(write)}{remark}"
        content = masking.value_text(write)
        yield conceal.finding(rule, item_of(write), conceal.steady(path), message, content)
