"""Detect and mask credentials. Every pattern runs in linear time, and compiles on first use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from frisk_core.text.characters import DIGITS, LETTERS, Outline

PLACEHOLDER = "REDACTED"
# No pattern masks a shorter text. The shortest that one does mask is a query such as "?sig=a".
_SHORTEST_CREDENTIAL = 6
# A vendor's token has at least 16 of these characters in a row.
_TOKEN_CHARACTERS = Outline({"x": LETTERS + DIGITS + "_-"})
_TOKEN_BODY = "x" * 16

_VENDOR_TOKEN = (
    r"(?<![A-Za-z0-9])(?:"
    r"(gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt)-|npm_|pypi-|hf_|xox[abeprs]-|xapp-"
    r"|sk-(?:ant-|proj-)?|[sr]k_(?:live|test)_|whsec_|AIza|ya29\.|GOCSPX-|ntn_|secret_|lin_api_"
    r"|tvly-|fc-|pplx-|gsk_|xai-|r8_|sbp_|dop_v1_|shp(?:at|ss|ca)_|sntry[su]_|figd_|pat-"
    r"|dckr_pat_|ATATT)([A-Za-z0-9_-]{16,}+)"
    r"|(SG\.)([\w-]{16,64}+\.[\w-]{16,}+)"
    r"|(A[KS]IA)([A-Z0-9]{16})(?![A-Za-z0-9]))"
)
_JWT = r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+"
# The body may be cut short, on one line, or have its line breaks escaped.
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----(?>\s|\\[rn])*+)"
    r"(?>(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{0,120}+(?>\s|\\[rn])++){0,4}+"
    r"[A-Za-z0-9+/=]{16,}+(?>(?>\s|\\[rn])++[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:(?:(?>\s|\\[rn])++[A-Za-z0-9+/=]++){1,2}(?=(?>\s|\\[rn])*+-----END))?"
)
_AUTHORIZATION = r"(?i)\b((?:bearer|basic|authorization\W{1,4}token)[ \t]++)([\w.~+/-]{8,}+=*+)"
_USERINFO = r"(?<=://)[^\s/?#\"<>]+(?=@)"
_QUERY_VALUE = r"([?&#;]([\w.%\[\]-]{1,64}+)=)([^\s?&#;\"'<>]*[^\s?&#;\"'<>.,)])"
_ASSIGNMENT = r"(?<![\w-])([\w-]{3,64}+)(\\?[\"']?[ \t]{0,4}[=:][ \t]{0,4}\\?[\"']?)"
_ASSIGNED_VALUE = r"[\w+/~.!@#%^*-]++=*+"

_SECRET_ENDINGS = (
    *("token", "secret", "password", "passwd", "passphrase", "credential", "credentials"),
    *("apikey", "accesskey", "secretkey", "privatekey", "authorization", "cookie"),
)
_SECRET_WORDS = frozenset({"key", "pass", "pat", "auth", "bearer", "jwt", "dsn"})
_SECRET_IN_URLS = frozenset({"sig", "signature", "pwd", "code", "session", "sessionid"})
# These words make a name harmless, as in "page token" or "sort key".
_HARMLESS_KINDS = frozenset({"page", "next", "max", "sort", "public", "primary", "cache", "no"})
_PLACEHOLDER_WORDS = frozenset(
    {"your", "here", "placeholder", "example", "dummy", "todo", "replace", "insert", "paste"}
    | {"changeme", "change", "replaceme", "xxx", "xxxx"}
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]++(?![a-z])|[A-Z]?[a-z]++|[A-Z]", name)]


def is_secret_name(name: str) -> bool:
    """Return whether a name ends in a word for a secret: API_TOKEN does, TOKEN_FILE doesn't."""
    words = _words(name[-128:])
    if not words or (len(words) > 1 and words[-2] in _HARMLESS_KINDS):
        return False
    return (
        words[-1] in _SECRET_WORDS
        or (words[-1] == "pwd" and len(words) > 1)
        or "".join(words).endswith(_SECRET_ENDINGS)
    )


# Descriptions repeat a few labels, such as "Args:", many times.
_names_a_secret = lru_cache(maxsize=4096)(is_secret_name)


def is_placeholder(value: str) -> bool:
    """Say whether a value only stands for a secret, as $TOKEN, {key} and YOUR_KEY do."""
    return bool(
        re.fullmatch(
            r"\$[A-Z_][A-Z0-9_]*|\$?\{\{?[\w:. -]*\}?\}|<[\w -]*>|\[[\w -]*\]|%\w+%|[xX*.…_-]*"
            rf"|(?i:your|my|example)[_-][A-Za-z_-]*|[A-Z]+(?:_[A-Z]+)+|{PLACEHOLDER}",
            value,
        )
    )


def is_filled_in_later(value: str) -> bool:
    """Say whether a config's value is a placeholder in words, as "sk-your-key-here" is."""
    words = re.split(r"[\W_]+", value[:200])
    return (
        is_placeholder(value)
        or re.search(r"(?i)x{8}|\*{4}|\.{3}$", value) is not None
        or (is_plain("-".join(words)) and not _PLACEHOLDER_WORDS.isdisjoint(_words(value[:200])))
    )


def is_vault_reference(value: str) -> bool:
    """Say whether a value says where a password manager keeps a secret."""
    stores = r"(?:op|bw|bws|pass|keeper|doppler|infisical|vault|keyring|ref\+\w++)://"
    return bool(re.fullmatch(rf"(?:{stores}|vault:|arn:aws:secretsmanager:)[\w ./:#-]++", value))


def is_plain(value: str) -> bool:
    """Say whether a value is only words and small numbers, as names, paths and settings are."""
    return all(
        re.fullmatch(r"(?:[A-Z]{0,12}+|[a-z]{0,20}+(?>[A-Z]{1,4}[a-z]{2,20}+)*+)\d{0,5}+", part)
        and (len(part) < 6 or not re.fullmatch(r"[a-z]{1,3}\d+|[A-Z]+\d+", part))
        for part in re.split(r"[\s/\\._:,~@=-]", value)
    )


def _looks_random(value: str) -> bool:
    return not is_placeholder(value) and not is_plain(value) and not _is_filler(value)


def _is_filler(value: str) -> bool:
    return len(set(value) - set("_-")) < 4


def _vendor_token(match: re.Match[str]) -> str:
    prefix, body = (group for group in match.groups() if group)
    # These bodies are capitals, which would pass for a word.
    random = not _is_filler(body) if prefix in ("AKIA", "ASIA") else _looks_random(body)
    return prefix + PLACEHOLDER if random else match[0]


def _authorization(match: re.Match[str]) -> str:
    value = match[2].rstrip(".")
    return match[1] + PLACEHOLDER + match[2][len(value) :] if _looks_random(value) else match[0]


def _userinfo(match: re.Match[str]) -> str:
    user, colon, password = match[0].partition(":")
    stand_in = is_placeholder(password) or password in ("pass", "password")
    return PLACEHOLDER if (colon and not stand_in) or _looks_random(user) else match[0]


def is_secret_parameter(name: str, value: str) -> bool:
    last_word = "".join(_words(name)[-1:])
    if name.lower() in ("key", "code", "session"):
        return _looks_random(value)
    secret = is_secret_name(name) or last_word in _SECRET_IN_URLS - {"code", "session"}
    return secret and not is_placeholder(value)


def _query_value(match: re.Match[str]) -> str:
    return match[1] + PLACEHOLDER if is_secret_parameter(match[2], match[3]) else match[0]


def _mask_assignments(text: str) -> str:
    value_at = re.compile(_ASSIGNED_VALUE).match
    kept, done, examined = [], 0, 0
    for match in re.finditer(_ASSIGNMENT, text):
        if match.start() < examined or not _names_a_secret(match[1]):
            continue
        if assigned := value_at(text, match.end()):
            value = assigned[0].rstrip(".")
            examined = match.end() + len(value)
            if len(value) >= 8 and PLACEHOLDER not in value and _looks_random(value):
                kept += [text[done : match.end()], PLACEHOLDER]
                done = examined
    return "".join(kept) + text[done:]


def mask_shapes(text: str) -> str:
    """Hide whatever is shaped like a credential. A vendor's prefix stays, to say whose it is."""
    if len(text) < _SHORTEST_CREDENTIAL:
        return text
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, rf"\1{PLACEHOLDER}", text)
    if "eyJ" in text:
        text = re.sub(_JWT, PLACEHOLDER, text)
    if "://" in text:
        text = re.sub(_USERINFO, _userinfo, text)
    if "=" in text:
        text = re.sub(_QUERY_VALUE, _query_value, text)
    # The next two patterns are slow, so each runs only if the text holds a part that it needs.
    if _TOKEN_BODY in _TOKEN_CHARACTERS.of(text) or "SG." in text:
        text = re.sub(_VENDOR_TOKEN, _vendor_token, text)
    lower = text.lower()
    if "bearer" in lower or "basic" in lower or "token" in lower or not text.isascii():
        text = re.sub(_AUTHORIZATION, _authorization, text)
    return _mask_assignments(text) if "=" in text or ":" in text else text


def mask_address(url: str) -> str:
    """Mask a real URL. It is stricter than `mask_shapes`, which spares example logins."""
    url = re.sub(r"(?<=://)[^/?#]+(?=@)", PLACEHOLDER, url)
    # A password with a bare "/", "?" or "#" breaks the URL, and is then quoted in the error.
    url = re.sub(r"^([\w+.-]++://)[^/:@\[]*+:(?!\d*+(?:[/?#]|$))[^@]*+@", rf"\1{PLACEHOLDER}@", url)
    url = re.sub(r"([?&#;]([\w.%\[\]-]{1,64}+)=)([^&#]++)", _query_value, url)
    # Hosted servers and webhooks often carry their key as a part of the path or the query.
    url = re.sub(
        r"(?<=[^/][/=])[\w%-]{24,}+=*+(?=[/?#&]|$)",
        lambda part: PLACEHOLDER if _looks_random(part[0]) else part[0],
        url,
    )
    return mask_shapes(url)


def inner_secrets(value: str) -> Iterator[str]:
    """Yield the parts of a URL or a header's value that are secrets by themselves."""
    for userinfo in re.findall(_USERINFO, value):
        if password := userinfo.partition(":")[2]:
            yield password
    for _, name, parameter in re.findall(_QUERY_VALUE, value):
        if is_secret_parameter(name, parameter):
            yield parameter
    for _, token in re.findall(_AUTHORIZATION, value):
        yield token
