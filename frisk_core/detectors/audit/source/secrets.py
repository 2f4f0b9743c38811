"""Finds hard-coded secrets in a text, in linear time. Placeholders are ignored."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from frisk_core.secrets import credentials
from frisk_core.secrets.credentials import PLACEHOLDER

_WORD = re.compile(r"(?<![\w.+-])[\w.-]{20,}+", re.ASCII)
_KEY_HEADER = re.compile(r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
# A key in code may be cut into quoted lines.
_KEY_BODY = re.compile(r"(?>(?!-----)[\w+/=\s\\\"'`:,.-]){0,16384}+", re.ASCII)
_URL_PASSWORD = re.compile(r"://[^\s/?#\"'<>:@]{0,128}+:([^\s/?#\"'<>@]{6,256}+)@([\w.-]*+)")
_WEBHOOK = re.compile(r"/(?:services/T\w{6,16}/B\w{6,16}|api/webhooks/\d{15,22})/([\w-]{20,}+)")
_VALUE = r"(?:(?:Bearer|Basic|token) )?([\w+/~.!@#%^*-]{12,512}+={0,2}+)"
_QUOTED = re.compile(rf"[=:][ \t]{{0,4}}+[\"'`]{_VALUE}(?=[\"'`])", re.ASCII)
_BARE = re.compile(rf"(?m)(?:=|: )[ \t]{{0,4}}+{_VALUE}(?=[ \t]*+(?:$|[#\\]))", re.ASCII)
_NAME = re.compile(r"([\w-]++)[\"'\]]{0,2}(?:: ?(?:str|string))?[ \t]*+$", re.ASCII)
# Names that look secret but aren't: lookup keys, public keys, and tokens such as CSRF tokens.
_OTHER_KEY = re.compile(
    r"(?i)(?!.*(?:api|access|secret|private|signing|encryption|service|master|admin).?key$).*key$"
    r"|.*(?:public|publishable|csrf|cancel|continuation)"
)
_MADE_UP = re.compile(
    r"(?i)example|sample|dummy|fake|placeholder|changeme|redacted|your[_-]|x{5}|0{8}|\*{3}|\.{3}"
    r"|1234567|abcdefg|abc123|deadbeef|secret|passw|private|…"
)
_NO_REAL_HOST = re.compile(r"(?i)[\w-]*|127\..*|(?:.*\.)?example\.\w+")


class Secret(NamedTuple):
    start: int
    end: int
    shape: str  # such as "a private key"
    name: str = ""


def find_secrets(text: str, *, is_code: bool) -> list[Secret]:
    """Return the secrets in order, without overlaps. In code, an assigned value must be quoted."""
    found = [*_private_keys(text), *_tokens(text), *_in_urls(text), *_assigned(text, _QUOTED)]
    if not is_code:
        found += _assigned(text, _BARE)
    kept: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if kept and secret.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(secret.end, kept[-1].end))
        else:
            kept.append(secret)
    return kept


def mask_code(excerpt: str) -> str:
    """Mask URL credentials and quoted values with a secret's name, even those not reported."""

    def hide(match: re.Match[str]) -> str:
        is_secret = credentials.is_secret_name(match[2]) and not _OTHER_KEY.match(match[2])
        is_built = "{" in match[4] or match[4].endswith(" ")
        return match[1] + PLACEHOLDER if is_secret and not is_built else match[0]

    named = r"""(?<![\w-])(([\w-]++)["']?[ \t]*+[=:][ \t]*+(["']))((?>(?!\3).)++)"""
    excerpt = re.sub(named, hide, excerpt)
    return re.sub(r"://[^\s\"'`]++", lambda url: credentials.mask_address(url[0]), excerpt)


def _looks_live(value: str) -> bool:
    return (
        re.search(r"\d", value) is not None
        and re.search(r"[A-Za-z]", value) is not None
        and len(set(value)) >= min(10, len(value) - 2)
        and not _MADE_UP.search(value)
        and not credentials.is_placeholder(value)
        and not credentials.is_plain(value)
    )


def _private_keys(text: str) -> Iterator[Secret]:
    for header in _KEY_HEADER.finditer(text):
        body = _KEY_BODY.match(text, header.end())
        run = body and re.search(r"[A-Za-z0-9+/]{40}", body[0][:400])
        if body and run and not _MADE_UP.search(run[0]):
            yield Secret(*body.span(), "a private key")


def _tokens(text: str) -> Iterator[Secret]:
    for word in _WORD.finditer(text):
        value = word[0][:8192]
        if not re.search(r"\d|A[KS]IA", value):
            continue
        head, hidden, tail = credentials.mask_shapes(value).partition(PLACEHOLDER)
        if not hidden or PLACEHOLDER in value:
            continue
        body = value[len(head) :].removesuffix(tail)
        is_aws = head.endswith(("AKIA", "ASIA")) and not _MADE_UP.search(body)
        # A vendor's prefix can occur by chance inside a long stretch of base64.
        in_blob = text[word.end() : word.end() + 1] == "+"
        if not in_blob and (is_aws or (_looks_live(body) and re.search(r"[^\W_]{12}", body))):
            prefix = head.rpartition(".")[2][-12:] or head[-5:]
            shape = f"a token that starts with {prefix}" if prefix else "a JSON web token"
            yield Secret(word.start(), word.start() + len(head) + len(body), shape)


def _in_urls(text: str) -> Iterator[Secret]:
    for url in _URL_PASSWORD.finditer(text):
        is_template = re.search(r"[{$]|%[s(]", url[1])
        if _looks_live(url[1]) and not is_template and not _NO_REAL_HOST.fullmatch(url[2]):
            yield Secret(*url.span(1), "a password in a URL")
    for hook in _WEBHOOK.finditer(text):
        if _looks_live(hook[1]):
            yield Secret(*hook.span(1), "a webhook's key")


def _assigned(text: str, form: re.Pattern[str]) -> Iterator[Secret]:
    for value in form.finditer(text):
        if not _looks_live(value[1]):
            continue
        named = _NAME.search(text[max(0, value.start() - 80) : value.start()])
        if named and credentials.is_secret_name(named[1]) and not _OTHER_KEY.match(named[1]):
            yield Secret(*value.span(1), f"a value for {named[1]}", named[1])
