"""Decide which of a server's variables get a decoy, and record why."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_sandbox.decoys.tokens import Token, token_for

# Words that name no particular service.
GENERIC_WORDS = frozenset(
    {"ACCESS", "API", "APP", "AUTH", "BEARER", "CLI", "KEY", "MCP", "SECRET", "SERVER", "TOKEN"}
)
_MAX_FROM_ONE_ERROR = 12

# These steer the loader, an interpreter, an installer or the sandbox's fixed environment.
_RESERVED = (
    r"PATH|HOME|USER|LOGNAME|SHELL|PWD|TERM|TZ|LANG|LANGUAGE|TMPDIR|IFS|ENV|CI|DISPLAY|\w*_PROXY"
    r"|(LD|DYLD|LC|XDG|NODE|BASH|GIT|SSL|OPENSSL|GLIBC|GCONV|UV|PIP|NPM_CONFIG|DOTENV|FRISK)_\w*"
    r"|PYTHON\w*|PERL5\w*|RUBY(OPT|LIB)|\w*JAVA\w*_OPTIONS|VIRTUAL_ENV|\w*_CA_BUNDLE"
)
# These choose a mode, and take one of a few values that a decoy would not be.
_SWITCH = (
    r"(\w*_)?(TRANSPORT|MODE|DEBUG|LEVEL|ENABLED?|DISABLED?|READ_?ONLY|TOOLS|TOOLSETS|TIMEOUT)"
    r"|(\w*_)?(ENABLE|DISABLE|ALLOW|USE|SKIP|NO)_\w*|(MCP_)?(PORT|HOST)"
)
# Credentials for a server's own HTTP mode or login flow: setting one turns that on.
_TURNS_ON = (
    r"(^|_)(HTTPS?|SSE|OAUTH2?|JWT|SESSION|REFRESH|PROXY|EXTENSION|WEBHOOK|SIGNING|ENCRYPTION"
    r"|ADMIN|CLIENT|SERVER|MCP_AUTH|MCP_BEARER|TELEMETRY|TEST|YOUR|MAX)_"
)
_TOKEN = r"(\w*_)?(TOKEN|API_?KEY|(ACCESS|SECRET|APP)_KEY|API_SECRET|PAT)"
_SETTING = (
    r"\w+_(TOKEN|KEY|APIKEY|SECRET|PAT|PASSWORD|PASS|CREDENTIALS|URL|URI|DSN|ENDPOINT|HOST|DOMAIN"
    r"|EMAIL|ID|SID|USER|USERNAME|REGION|CONNECTION_STRING)"
)
_COMPLAINT = (
    r"(?i)requir|missing|not (?:set|found|defined|provided|configured)|must|provide|\bset\b"
    r"|unset|undefined|empty|needs?\b|KeyError"
)
_ABOUT_A_VARIABLE = r"(?i)environment|\benv\b|KeyError|not set|must be set|is required"


def may_set(name: str) -> bool:
    """Whether a made-up value in this variable leaves the server's behaviour alone."""
    valid = re.fullmatch(r"[A-Za-z_]\w{0,127}", name, re.ASCII)
    return bool(valid) and not re.fullmatch(f"{_RESERVED}|{_SWITCH}", name.upper())


def is_safe_guess(name: str) -> bool:
    """Whether to offer this variable before the server has asked for it."""
    if not re.fullmatch(_TOKEN, name) or re.search(_TURNS_ON, name) or not may_set(name):
        return False
    return name in ("API_KEY", "API_TOKEN") or not GENERIC_WORDS.issuperset(name.split("_"))


def is_setting(name: str) -> bool:
    """Whether a name in a README is likely to be an account's setting that a decoy can fill."""
    is_for_http_mode = re.search(r"^MCP_|(^|_)(HTTPS?|SSE|PROXY|TELEMETRY|TEST|YOUR)_", name)
    return bool(re.fullmatch(_SETTING, name)) and may_set(name) and not is_for_http_mode


def named_in_error(text: str) -> list[str]:
    """Return the variables that a server's error output says are missing."""
    # A crash in minified code prints the whole source line, which names everything.
    lines = [line for line in text[-20_000:].splitlines() if len(line) <= 500]
    text = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(lines))
    if not re.search(_COMPLAINT, text):
        return []
    names = []
    for line in text.splitlines():
        plain = re.search(_ABOUT_A_VARIABLE, line)
        for name in re.findall(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", line):
            is_error_code = re.search(r"^ERR(OR)?_|_(FOUND|ERROR|FAILED)$", name)
            if not is_error_code and (plain or re.fullmatch(_SETTING, name)):
                names.append(name)
    # pydantic-settings names the field, in lower case, above its complaint.
    names += [name.upper() for name in re.findall(r"(?m)^(\w+)\n +Field required", text)]
    return list(filter(may_set, dict.fromkeys(names)))[:_MAX_FROM_ONE_ERROR]


class Variables:
    """A server's variables: real values from the user, and decoys for any others it needs."""

    def __init__(self, real: Mapping[str, str], wanted: Iterable[str], guessed: Iterable[str]):
        self._real = dict(real)
        # Every decoy ever handed over, withdrawn ones included: they can still leak.
        self._decoys: dict[str, Token] = {}
        wanted = [name for name in dict.fromkeys(wanted) if name not in real]
        self._refused = [name for name in wanted if not may_set(name)]
        self._wanted = self._add(filter(may_set, wanted))
        self._guessed = self._add(guessed)
        self._asked: list[str] = []
        self._withdrawn: list[str] = []
        # This is None until the server's documents have been read.
        self._documented: list[str] | None = None

    def values(self) -> dict[str, str]:
        names = (*self._wanted, *self._guessed, *self._asked, *(self._documented or ()))
        return {name: self._decoys[name].value for name in names} | self._real

    def answer(self, error: str, documented: Callable[[], Iterable[str]] = tuple) -> list[str]:
        """Make the next change that may let the server start, and return the names it affects."""
        if added := self._add(named_in_error(error)):
            self._asked += added
            return added
        if self._guessed:
            # A server that checks an optional token at start-up can't do so offline.
            self._withdrawn, self._guessed = self._guessed, []
            return list(self._withdrawn)
        needed = [name for name in named_in_error(error) if name in self._withdrawn]
        self._withdrawn = [name for name in self._withdrawn if name not in needed]
        self._asked += needed
        if needed or self._documented is not None:
            return needed
        given = self.values()
        self._documented = [name for name in documented() if name not in given]
        self._add(self._documented)
        self._withdrawn = [name for name in self._withdrawn if name not in self._documented]
        return self._documented

    def observations(self) -> list[Observation]:
        secrets = {name: token.secret for name, token in self._decoys.items()} | self._real
        return [Observation(Seen.SECRET_GIVEN, n, value=v) for n, v in secrets.items() if v]

    def coverage(self) -> list[Coverage]:
        notes = (
            (list(self._real), Status.RAN, "the values given were passed in {}"),
            (self._wanted, Status.RAN, "decoys were supplied for {}"),
            (self._guessed, Status.RAN, "decoys were supplied for {}, named in the package"),
            (self._asked, Status.RAN, "decoys were supplied for {}, named in the server's error"),
            (self._documented, Status.RAN, "decoys were supplied for {}, named in its documents"),
            (
                self._withdrawn,
                Status.DEGRADED,
                "the server failed with decoys in {}, and was started again without them: "
                "it may list more with real values",
            ),
            (
                self._refused,
                Status.DEGRADED,
                "not set, as a made-up value would change how the server runs: {} (see --env)",
            ),
        )
        return [
            Coverage("environment", status, text.format(", ".join(names)))
            for names, status, text in notes
            if names
        ]

    def _add(self, names: Iterable[str]) -> list[str]:
        new = [name for name in names if name not in self._real and name not in self._decoys]
        self._decoys.update((name, token_for(name)) for name in new)
        return new
