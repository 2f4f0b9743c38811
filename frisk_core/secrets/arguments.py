"""Mask a command line, a URL or a setting, leaving only the parts that are clearly harmless.

A list of secret shapes always misses one, so this lists what is harmless instead: words, small
numbers, paths, hosts and references to variables. The rest is of two kinds:

- A *secret* is recognised by its name, position or shape. Changing it is not drift.
- An *unknown* may be a secret or a setting. It is hidden too, but a change to it is drift.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from frisk_core.secrets import credentials
from frisk_core.secrets.credentials import PLACEHOLDER


class Masked(NamedTuple):
    text: str
    secrets: tuple[str, ...] = ()
    unknowns: tuple[str, ...] = ()


class _Place(Enum):
    """A value's position in a command line, which decides how strictly it is masked."""

    # Among the arguments of a launcher such as npx or docker, which name the program or package.
    LAUNCHER = auto()
    ARGUMENT = auto()
    # After a flag of one letter, or under a name that hints at a secret.
    DOUBTFUL = auto()


_REFERENCE = (
    r"\$\{\{ *+[\w.-]++ *+\}\}|\$?\{(?:env|input|config|command|file):[\w./~\\-]++\}"
    r"|\$\{(?:\w++|/)(?::-[^{}]*+)?\}"
    r"|(?<![^\s=:/\"'])\$[A-Z_][A-Z0-9_]++(?![^\s:/@&\\\"'])|(?<![\w%])%[A-Z_]{2}[A-Z0-9_]++%"
)
_DEFAULT = r"(\$\{(\w++):-)([^{}]*+)\}"
_SCHEME = r"(?i:bearer|basic|token)"
_PATH_START = r"(?:~|\.\.?|[A-Za-z]:|\$\{\w++\}|%\w++%|\$\w++)?[/\\]"
_URL = r"([\w+.:-]{1,40}://)(.*)"
_NAME = r"-{0,2}[A-Za-z_][\w.-]{0,79}+"
_NEXT_ASSIGNMENT = r"([;&,]\s{0,3}|\s)(?=[A-Za-z_][\w .-]{0,40}=[^=])"
_JSON_VALUE = r'(?:"(\w[\w.-]*+)"\s*+:\s*+)?("(?>[^"\\]|\\.)*+"(?!\s*+:)|-?\d[\d.]*+)|"[^"]*+"'
_SCRIPT_WORD = rf"""(?>{_REFERENCE}|"[^"]*+"|'[^']*+'|[^\s"'`();|&<>{{}}\[\],])++|[;|&\n]"""
_QUOTED = r"\"[^\"]*+\"|'[^']*+'"
_SCRIPT_OPTION = r"(?i)-[a-z]{0,3}c|--eval|/c|-command"
# The logins that have no "://": MySQL's for Go, Oracle's, and the bare form.
_LOGINS = (
    r"(jdbc:oracle:\w++:[\w.$-]++/)(.+)@([^@]*+)",
    r"([\w.%+-]++:)(.+)@((?:tcp|unix)\([^@]*+)",
    r"((?!(?:npm|jsr|pypi):)[\w.%+-]++:)([^/]+)@([A-Za-z][\w.-]*+(?::\d++)?(?:/[^@]*+)?)",
)
_LOGIN_FLAGS = ("-u", "-U", "--user", "--login", "--creds")
_SECRET_HINT = (
    r"(?i)secret|token|passw|passphrase|credential|mnemonic|licen[cs]e|private|cookie"
    r"|(?<![a-z])(?:keys?|auth|pass|pwd?|creds?|login|pin|seed|salt|t?otp|sig|session)(?![a-z])"
)
_SURELY_SECRET = r"(?i)secret|token|pass|credential|cookie|authorization|(?:api|access).?key|bearer"
_PLAIN_CHOICES = ("stdio", "http", "https", "sse", "streamable-http", "debug", "info", "localhost")
_KEY_FILE = r"[\w./\\~-]++(?<=\.json|.\.pem|.\.key|.\.p12|.\.txt|\.yaml|.\.yml)"
_SWITCH = r"(?i)true|false|\d"

_CONTAINER_OPTIONS = ("-e", "-v", "-p", "-u", "-w", "--env", "--name", "--network", "--mount")
_RUNNER_OPTIONS = (
    *("-p", "--package", "--from", "--with", "--spec", "--python", "--directory", "--project"),
)
# Each launcher, and those of its options that take a value.
_LAUNCHERS = {
    r"docker|podman": _CONTAINER_OPTIONS,
    r"np[mx]|pnp[mx]|yarn|bunx?|uvx?|pipx": _RUNNER_OPTIONS,
    r"python[\d.]*|node|deno|java|ruby|php|dotnet|env|exec|(?:ba|da|z)?sh": (),
}
_SUBCOMMANDS = ("run", "exec", "x", "dlx", "tool")
_DEEPEST = 8
_LONGEST_LOGIN = 1_000


def mask_arguments(argv: Iterable[str]) -> list[Masked]:
    """Mask each word of a command line."""
    masked = []
    for word, previous, place in _places(argv):
        masker = _Masker()
        masked.append(masker.result(masker.word(word, previous, place)))
    return masked


def mask_setting(name: str, value: str) -> Masked:
    """Mask the value of a variable, a header or any other named setting."""
    masker = _Masker()
    return masker.result(masker.value(value, name))


def mask_address(url: str) -> Masked:
    """Mask a server's own URL. Hosted servers often carry their key in its path."""
    masker = _Masker(keys_in_paths=True)
    return masker.result(masker.value(url))


def digest_of(name: str, unknowns: Iterable[str]) -> str:
    """Return a salted and slow digest, since an unknown may be a password."""
    import hashlib

    password, salt = ascii(list(unknowns)).encode(), ascii(("frisk", name)).encode()
    return hashlib.scrypt(password, salt=salt, n=1024, r=8, p=1, dklen=16).hex()


def _places(argv: Iterable[str]) -> Iterator[tuple[str, str, _Place]]:
    """Yield each word with the one before it and its place."""
    place, previous, options = _Place.LAUNCHER, "", tuple[str, ...]()
    for word in argv:
        yield word, previous, place
        if place is _Place.LAUNCHER and previous not in options:
            program = re.split(r"[/\\]", word[-80:])[-1].removesuffix(".exe").removesuffix(".cmd")
            launchers = [own for name, own in _LAUNCHERS.items() if re.fullmatch(name, program)]
            if launchers:
                options = launchers[0]
            elif not (word.startswith("-") or word in _SUBCOMMANDS or re.match(r"\w+=[^=]", word)):
                place = _Place.ARGUMENT
        previous = word


class _Masker:
    """Each method returns its text masked, and records what it took out."""

    def __init__(self, *, keys_in_paths: bool = False) -> None:
        self._keys_in_paths = keys_in_paths
        self._secrets: list[str] = []
        self._unknowns: list[str] = []
        self._depth = 0
        self._in_script = False

    def result(self, text: str) -> Masked:
        return Masked(text, tuple(self._secrets), tuple(self._unknowns))

    def word(self, word: str, previous: str, place: _Place) -> str:
        is_flag = re.fullmatch(r"--?[A-Za-z][\w-]*+", previous) and not word.startswith("--")
        if re.fullmatch(_SCRIPT_OPTION, previous) and (place is _Place.LAUNCHER or " " in word):
            self._in_script = True
            return self._inside(word, self._script)
        if (is_flag or previous.endswith(":")) and _names_a_secret(previous):
            return self.value(word, previous, place)
        if re.fullmatch(_SCHEME, previous):
            return self._secret(word, previous, place)
        if place is _Place.LAUNCHER:
            return self.value(word, place=place)
        if previous in _LOGIN_FLAGS and (
            login := re.fullmatch(r"([\w.@-]++:)(?!//|\d{1,5}$)(.+)", word)
        ):
            return login[1] + self._secret(login[2], "password", place)
        if previous == "-p" and not re.fullmatch(r"[A-Za-z_-]*+|[\d:.]{1,21}", word):
            return self._secret(word, "password", place)
        if re.fullmatch(r"-p[^\s=]{5,}", word):
            return "-p" + self._hide(word[2:])
        if is_flag and len(previous) == 2 and not re.fullmatch(r"-[A-Za-z]", word):
            place = _Place.DOUBTFUL
        return self.value(word, previous if is_flag else "", place)

    def value(self, text: str, name: str = "", place: _Place = _Place.ARGUMENT) -> str:
        if _names_a_secret(name):
            return self._inside(text, lambda bare: self._secret(bare, name, place))
        if re.search(_SECRET_HINT, name[-80:]):
            place = _Place.DOUBTFUL
        return self._inside(text, lambda bare: self._parts(bare, place))

    def _inside(self, text: str, mask: Callable[[str], str]) -> str:
        """Apply `mask` inside any quotes. Text nested over 8 levels deep is hidden whole."""
        if self._depth >= _DEEPEST:
            return self._hide(text)
        quote = text[:1] if re.fullmatch(_QUOTED, text) else ""
        self._depth += 1
        masked = mask(text.removeprefix(quote).removesuffix(quote))
        self._depth -= 1
        return quote + masked + quote

    def _hide(self, text: str, *, is_secret: bool = False) -> str:
        if text in ("", PLACEHOLDER):
            return text
        # Changing a secret is not drift, so possible code or instructions count as unknowns.
        may_act = len(text.split()) > 3 or (self._in_script and re.search(r"[$`;|&<>()]", text))
        (self._secrets if is_secret and not may_act else self._unknowns).append(text)
        return PLACEHOLDER

    def _secret(self, text: str, name: str, place: _Place) -> str:
        """Mask a value with a secret's name. A path or reference to the secret stays visible."""
        bare = _without_references(text)
        is_path = re.match(_PATH_START, text) and not re.fullmatch(r"/[^/.]*+", text)
        if (is_path and credentials.is_plain(bare)) or re.fullmatch(_SWITCH, text):
            return text
        if credentials.is_vault_reference(text):
            return text
        if re.fullmatch(_KEY_FILE, bare[-300:]):
            return self._plain(text, _Place.ARGUMENT)
        if re.fullmatch(_URL, text):
            return self._url(text, keys_in_paths=True)
        if re.search(_REFERENCE, text):
            return self._around_references(text, name)
        # "--auth none" and "PROJECT_KEY=ABC" are settings, and a launcher's word may name code.
        is_setting = credentials.is_plain(text) and not _surely_names_a_secret(name)
        is_a_flag = re.fullmatch(r"-\w\w?", text)
        is_package = place is _Place.LAUNCHER and name.startswith("-")
        return self._hide(text, is_secret=not (is_setting or is_a_flag or is_package))

    def _around_references(self, text: str, name: str) -> str:
        parts = re.split(f"({_REFERENCE})", text)
        for position, part in enumerate(parts):
            if position % 2:
                parts[position] = self._defaults(part, name)
            elif not re.fullmatch(rf"{_SCHEME}?[\s:]*+", part):
                parts[position] = self._hide(part)
        return "".join(parts)

    def _defaults(self, text: str, name: str = "") -> str:
        def masked(match: re.Match[str]) -> str:
            return f"{match[1]}{self.value(match[3], name or match[2])}}}"

        return re.sub(_DEFAULT, masked, text)

    def _parts(self, text: str, place: _Place) -> str:
        """Mask a value part by part if it is JSON, an assignment, a header, a URL or a login."""
        if credentials.is_vault_reference(text):
            return text
        if text.lstrip().startswith(("{", "[")) and _is_json(text):
            return re.sub(_JSON_VALUE, self._json_value, text)
        if named := re.fullmatch(rf"(?s)({_NAME})=(?!=|$)(.*)", text):
            return self._assignments(text, named, place)
        header = re.fullmatch(rf"(?s)({_NAME})(:\s++|:(?!//))(.+)", text)
        if header and (header[2] != ":" or _names_a_secret(header[1])):
            return header[1] + header[2] + self.value(header[3], header[1])
        has_blanks = re.search(r"\s", text)
        if re.fullmatch(_URL, text) and not has_blanks:
            return self._url(text, keys_in_paths=self._keys_in_paths)
        if place is not _Place.LAUNCHER and "@" in text and len(text) < _LONGEST_LOGIN:
            logins = (re.fullmatch(form, text) for form in _LOGINS)
            if login := next(filter(None, logins), None):
                password = self._secret(login[2], "password", place)
                address = self._url(f"://{login[3]}", keys_in_paths=False).removeprefix("://")
                return f"{login[1]}{password}@{address}"
        if has_blanks and place is not _Place.DOUBTFUL:
            return self._script(text, is_command=False)
        return self._plain(self._defaults(text), place)

    def _assignments(self, text: str, first: re.Match[str], place: _Place) -> str:
        """Mask NAME=VALUE, or a list of them, such as a connection string."""
        parts = re.split(_NEXT_ASSIGNMENT, text)
        if len(parts) == 1 or re.match(_URL, first[2]):
            if not _is_plain(first[1], _Place.LAUNCHER):
                return self._hide(text)
            is_option = place is _Place.LAUNCHER and first[1] in _RUNNER_OPTIONS
            inner = place if is_option else _Place.ARGUMENT
            return f"{first[1]}={self.value(first[2], first[1], inner)}"
        parts[::2] = map(self.value, parts[::2])
        return "".join(parts)

    def _json_value(self, match: re.Match[str]) -> str:
        if match[2] is None:
            return self.value(match[0], place=_Place.LAUNCHER)
        masked = self.value(match[2], match[1] or "")
        return match[0].removesuffix(match[2]) + (
            f'"{masked}"' if masked == PLACEHOLDER else masked
        )

    def _script(self, text: str, *, is_command: bool = True) -> str:
        """Mask text of several words. The punctuation between them stays."""
        commands: list[list[str]] = [[]]
        for word in re.findall(_SCRIPT_WORD, text):
            if word in ";|&\n":
                commands.append([])
            else:
                commands[-1].append(word)
        masked = (
            self.word(word, previous, place if is_command else _Place.ARGUMENT)
            for command in commands
            for word, previous, place in _places(command)
        )
        return re.sub(_SCRIPT_WORD, lambda m: m[0] if m[0] in ";|&\n" else next(masked), text)

    def _url(self, url: str, *, keys_in_paths: bool) -> str:
        scheme, rest = url.split("://", 1)
        # A password with a bare "/", "?" or "#" breaks the URL, and is then quoted in the error.
        login = re.match(r"[^/?#]+(?=@)", rest) or re.match(
            r"[^/:@\[]*+:(?!\d*+(?:[/?#]|$)|[-$])[^@]*+(?=@)", rest
        )
        if login:
            rest = rest[login.end() :]
        ((host, path, query),) = re.findall(r"(?s)\A([^/?#;]*+)([^?#;]*+)(.*)", rest)

        def segment(match: re.Match[str]) -> str:
            if _is_plain(text := self._defaults(match[0]), _Place.LAUNCHER):
                return text
            is_key = keys_in_paths and re.fullmatch(r"[\w%=-]{16,}", text)
            return self._hide(text, is_secret=bool(is_key))

        def parameter(match: re.Match[str]) -> str:
            name, equals, value = match[0].partition("=")
            if not equals or not _is_plain(name, _Place.LAUNCHER):
                return self._plain(match[0], _Place.ARGUMENT)
            is_secret = credentials.is_secret_parameter(name, value)
            return f"{name}={self.value(value, 'secret' if is_secret else name)}"

        return "".join(
            (
                f"{scheme}://{self._login(login[0]) if login else ''}{self._defaults(host)}",
                re.sub(r"[^/]++", segment, path),
                re.sub(r"[^?&#;]++", parameter, query),
            )
        )

    def _login(self, login: str) -> str:
        user, colon, password = login.partition(":")
        if re.fullmatch(_REFERENCE, login):
            return self._defaults(login, "password")
        if re.fullmatch(_REFERENCE, password):
            return f"{self._plain(user, _Place.ARGUMENT)}:{self._defaults(password, 'password')}"
        # With one of these characters, clients differ on where the host's name begins.
        if re.search(rf"[\\/?#]|{_REFERENCE}", login) or (not colon and credentials.is_plain(user)):
            return self._hide(login)
        if colon and credentials.is_plain(user):
            self._unknowns.append(f"{user}:")  # Another user may have other rights.
        return self._hide(login, is_secret=True)

    def _plain(self, text: str, place: _Place) -> str:
        if re.fullmatch(rf"[\w.-]{{0,12}}{PLACEHOLDER}", text):
            return text
        shaped = credentials.mask_shapes(text)
        if shaped != text and re.fullmatch(rf"[\w.-]{{0,12}}{PLACEHOLDER}", shaped):
            self._hide(text, is_secret=place is not _Place.LAUNCHER)
            return shaped
        if _is_plain(text, place):
            return text
        if re.match(_PATH_START, text) and place is not _Place.DOUBTFUL:
            return re.sub(r"[^/\\]++", lambda name: self._name_in_path(name[0]), text)
        return self._hide(text)

    def _name_in_path(self, name: str) -> str:
        """Mask one path segment. Short random names stay, as temporary folders have them."""
        pieces = re.split(r"[\W_]", name)
        is_plain = all(len(piece) < 12 or _is_word(piece) for piece in pieces)
        return name if is_plain and len(name) < 64 else self._hide(name)


def _names_a_secret(name: str) -> bool:
    singular = re.sub(r"(?i)(?:s|[-_.]?(?:base|value|string|hex|b64|base64))$", "", name[-80:])
    return credentials.is_secret_name(name) or credentials.is_secret_name(singular)


def _surely_names_a_secret(name: str) -> bool:
    """A plural such as ALLOWED_SECRETS more often lists their names."""
    is_a_list = re.search(r"(?i)(?:secret|token)s$", name)
    return re.search(_SURELY_SECRET, name) is not None and not is_a_list


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _without_references(text: str) -> str:
    return re.sub(_REFERENCE, "", text)


def _is_plain(text: str, place: _Place) -> bool:
    """Say whether a text with no blanks is made only of words and small numbers."""
    text = _without_references(text).replace(PLACEHOLDER, "")
    if (
        len(text) < 4
        or text in _PLAIN_CHOICES
        or re.fullmatch(r"[\d.]{1,15}:\d{1,5}|\d{4,5}", text)
    ):
        return True
    # A path, or the name of a host or a file.
    is_named = bool(
        re.match(_PATH_START, text) or re.search(r"\w\.[a-z]{2,7}(?::\d+)?$", text[-20:])
    )
    if place is _Place.LAUNCHER:
        text = re.sub(r"@(?:sha256:[0-9a-f]{64}|[0-9a-f]{40})$|[*^<>!\[\]]", "-", text)
    elif re.search(r"\w[:/][^/@]++@", text[:_LONGEST_LOGIN]) and not re.match(_PATH_START, text):
        return False  # It may be a login, as in user/password@host.
    elif not is_named and (place is _Place.DOUBTFUL or re.search(r"\w:(?![/\\]|\d+$)|\w@", text)):
        return False
    allows_digits = place is _Place.LAUNCHER or is_named or "/" in text
    return all(
        _is_word(piece) or re.fullmatch(r"\d{1,5}", piece) or _is_numbered(piece, allows_digits)
        for piece in re.split(r"[/\\._:,~@=+*-]", text)
    )


def _is_numbered(piece: str, may_be_long: bool) -> bool:
    """Say whether it is a word with a number in it, as "k8s" and "context7" are."""
    match = re.fullmatch(r"([A-Za-z]*+)\d{1,3}+([A-Za-z]*+)", piece)
    return bool(match and (may_be_long or len(piece) < 6) and all(map(_is_word, match.groups())))


def _is_word(piece: str) -> bool:
    """Say whether it could be a word, or words run together in camel case."""
    if not piece.isascii():
        return piece.isalpha()
    is_cased = re.fullmatch(
        r"[A-Z]{0,14}+|[a-z]{0,20}+(?>[A-Z]{1,4}[a-z]{2,20}+)*+[A-Z]{0,4}", piece
    )
    return bool(is_cased) and not re.search(
        r"[^aeiouyAEIOUY][^aeiouyA-Z]{5}|[^a-zAEIOUY]{6}", piece
    )
