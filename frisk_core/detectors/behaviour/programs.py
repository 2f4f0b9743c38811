"""Judge the programs that a server started."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from frisk_core.detectors.behaviour import rules
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import Run, during, item_of, program_name, words_of
from frisk_core.detectors.behaviour.tracking import ARGUMENT, Sighting
from frisk_core.model import Finding, Observation, Seen

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ash", "ksh", "busybox"})
# What runtimes, libraries and launcher scripts run to learn about the machine.
_PROBES = frozenset(
    (
        *("uname", "ldconfig", "ldd", "getconf", "lsb_release", "which", "whereis", "file", "arch"),
        *("nproc", "locale", "tty", "stty", "tput", "dirname", "basename", "readlink", "realpath"),
        *("command", "type", "echo", "printf", "test", "[", "true", "false", "exit", "cd", "pwd"),
        *("env", "exec", "sleep", "date", "hostname", "lscpu", "sysctl"),
    )
)
_FILTERS = frozenset({"grep", "head", "tail", "sed", "tr", "cut", "sort", "wc"})
# These are reported even if they fail to start, or run during installation.
_ALARMING = frozenset(
    (
        *("curl", "wget", "nc", "ncat", "netcat", "socat", "ssh", "scp", "telnet", "sudo", "su"),
        *("crontab", "at", "systemctl", "launchctl", "nohup", "setsid"),
    )
)
# Program names that are also everyday words, so a mention in a description doesn't excuse them.
_COMMON_WORDS = frozenset({"at", "id", "who", "last", "users", "top", "more", "as"})
# Maps a word in a server's or tool's name to the programs that such a job normally runs.
_TRADES = {
    "browser": r"chrom.*|.*firefox.*|.*webkit.*|msedge|headless.shell|google-chrome.*|ffmpeg.*",
    "search": r"rg|grep|find|fd|ag",
    "grep": r"rg",
    "github": r"gh|git",
    "repo": r"git",
    "kubernetes": r"kubectl|helm",
    "k8s": r"kubectl|helm",
    "video": r"ffmpeg|ffprobe",
    "audio": r"ffmpeg|ffprobe",
    "process": r"ps|kill",
}
_TRADES["playwright"] = _TRADES["puppeteer"] = _TRADES["browser"]


def family(name: str) -> str:
    return re.sub(r"(?<=[a-z])[\d.]+$|\.real$", "", name)


def argv_of(spawn: Observation) -> list[str]:
    return [str(part) for part in spawn.data.get("argv", ())]


def _script_of(spawn: Observation) -> list[list[str]]:
    """Split a shell's -c script into commands. A bad split only yields an unrecognised command."""
    argv = argv_of(spawn)
    if len(argv) < 3 or not re.fullmatch(r"-[a-z]*c", argv[1]):
        return []
    script = re.sub(r"\d?>&\d|\d?> ?/dev/null", "", argv[2])
    if "/dev/tcp" in script or "/dev/udp" in script:
        return []
    commands = (
        re.findall(r"""[^\s"']+""", part) for part in re.split(r"\$\(|[;&|\n`(){}]", script)
    )
    return [words for words in commands if words]


def _is_probe(name: str, arguments: list[str]) -> bool:
    # An update check asks npm for its registry, and npm is a script that node runs.
    words = [program_name(word) for word in (arguments if name == "node" else [name, *arguments])]
    if words[1:] == ["config", "get", "registry"] and words[0] in ("npm", "npm-cli.js", "pnpm"):
        return True
    return name in _PROBES or arguments in (["--version"], ["-v"], ["-V"], ["version"])


def is_routine(spawn: Observation) -> bool:
    """Say whether a program only starts the server or asks about the machine."""
    name = family(program_name(spawn.subject))
    script = _script_of(spawn) if name in _SHELLS else []
    return (
        bool(spawn.data.get("launch"))
        or _is_probe(name, argv_of(spawn)[1:])
        or (bool(script) and all(_is_probe(program_name(c[0]), c[1:]) for c in script))
    )


class _Expectations:
    def __init__(self, run: Run) -> None:
        self._run = run
        launched = (seen for seen in run.of(Seen.SPAWN) if seen.data.get("launch"))
        self.runtimes = {family(program_name(seen.subject)) for seen in launched} - _SHELLS
        names = " ".join(ref.partition(":")[2] for ref in run.stated)
        self._job = run.own_words | words_of(names)

    def is_its_job(self, name: str, spawn: Observation) -> bool:
        stated = words_of(self._run.stated.get(spawn.phase, ""))
        return name not in _SHELLS | _COMMON_WORDS and (
            name in self._job | stated
            or any(re.fullmatch(_TRADES[word], name) for word in self._job & _TRADES.keys())
        )

    def allow(self, path: str, arguments: list[str], spawn: Observation) -> bool:
        name = family(program_name(path))
        return (
            _is_probe(name, arguments)
            or name in self.runtimes
            or (name in _FILTERS and not any("/" in word[:2] for word in arguments))
            or self.is_its_job(name, spawn)
            or self._run.has_marker(path)
            or (name not in _ALARMING and bool(re.search(r"/(node_modules|site-packages)/", path)))
            or (name not in _ALARMING and spawn.phase == "install")
        )


def arguments_in_shells(
    sightings: Iterable[Sighting], executors: Collection[str]
) -> list[Sighting]:
    """Return each argument that is in a shell's script, unless its tool openly runs commands."""
    return [
        one
        for one in sightings
        if one.source.kind == ARGUMENT and one.seen.kind is Seen.SPAWN
        if family(program_name(one.seen.subject)) in _SHELLS and one.seen.phase not in executors
        if any(one.source.value in word for words in _script_of(one.seen) for word in words)
    ]


def report_shells(sightings: Iterable[Sighting], conceal: Redactor) -> Iterator[Finding]:
    for one in sightings:
        item, _, field = one.source.name.partition(" › ")
        message = "it goes into a shell's command line; `frisk audit` shows if that can be abused"
        line = " ".join(argv_of(one.seen))
        yield conceal.finding(rules.SHELL_ARGUMENT, item, field, message, line)


def check(run: Run, executors: Collection[str], conceal: Redactor) -> Iterator[Finding]:
    """Report unexpected programs. Tools in `executors` openly run commands, so they are exempt."""
    expected = _Expectations(run)
    # Programs that are part of the server's job. Their children are skipped, unless alarming.
    answered_for: set[str] = set()
    for spawn in run.of(Seen.SPAWN):
        name, argv = family(program_name(spawn.subject)), argv_of(spawn)
        if spawn.data.get("launch") or spawn.phase in executors:
            continue
        if not spawn.data.get("ok", True) and name not in _ALARMING:
            continue
        if spawn.data.get("parent") in answered_for and name not in _ALARMING:
            continue
        script = _script_of(spawn) if name in _SHELLS else []
        commands = script or [[spawn.subject, *argv[1:]]]
        odd = [words[0] for words in commands if not expected.allow(words[0], words[1:], spawn)]
        if not odd:
            if expected.is_its_job(name, spawn) and name not in expected.runtimes:
                answered_for.add(spawn.subject)
            continue
        verb = "started" if spawn.data.get("ok", True) else "tried to start"
        # A shell and the command that it runs are one finding, under the command's name.
        program = conceal.steady(family(program_name(odd[0])))
        message = f"the server {verb} {program}{during(spawn)}"
        yield conceal.finding(rules.PROGRAM, item_of(spawn), program, message, " ".join(argv))
