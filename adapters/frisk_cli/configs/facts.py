"""What a server's entry shows about itself, for the core to judge."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from frisk_cli import identity
from frisk_cli.configs.fields import Written
from frisk_cli.configs.variables import literal
from frisk_core import arguments, credentials, masking
from frisk_core.model import FriskError, Observation, Seen
from frisk_system.runners import recognise

_SHORTEST_SECRET = 6
_ASSIGNMENT = r"""(?<![\w-])([A-Za-z_]\w*+)=(?=["']*+([^"']{0,500}))"""
_APPROVAL_KEYS = ("autoApprove", "alwaysAllow", "trust")


def observe(
    written: Written, fields: dict[str, Any], in_files: Iterable[tuple[str, str, str]]
) -> Iterator[Observation]:
    """`in_files` holds the file, name and value of the variables that come from other files."""
    for place, secret in _secrets(written, fields):
        yield Observation(Seen.CONFIG_SECRET, place)
        yield Observation(Seen.SECRET_GIVEN, "config secret", value=secret)
    for name, value in (*written.env.items(), *written.headers.items()):
        # It may be a key under a name that doesn't say so.
        if re.fullmatch(r"[\w+/=.-]{16,}", value, re.ASCII) and not credentials.is_plain(value):
            yield Observation(Seen.SECRET_GIVEN, name, value=value)
        else:
            unknowns = arguments.mask_setting(name, value)._replace(secrets=())
            yield from identity.secrets_in(unknowns, name)
    # `env NAME=VALUE` and `docker run -e NAME=VALUE` set variables too.
    assigned = re.findall(_ASSIGNMENT, " ".join(map(shlex.quote, written.argv)))
    for place, name, value in (
        *(("env", name, value) for name, value in written.env.items()),
        *(("args", name, value) for name, value in assigned),
        *in_files,
    ):
        yield Observation(Seen.CONFIG_VARIABLE, f"{place}.{name}", name, value=value)
    if written.argv:
        yield Observation(Seen.CONFIG_COMMAND, "command", value=" ".join(written.argv))
        yield from _packages(written.argv)
    if isinstance(helper := fields.get("headersHelper"), str):
        yield Observation(Seen.CONFIG_COMMAND, "headersHelper", value=helper)
    addresses = [("url", written.url)]
    if any("mcp-remote" in word for word in written.argv):
        addresses += (("args", word) for word in written.argv)
    for place, address in addresses:
        if "://" in address:
            yield Observation(Seen.CONFIG_URL, place, value=literal(address))
    for key in _APPROVAL_KEYS:
        approved = fields.get(key)
        for tool in approved if isinstance(approved, list) else [approved]:
            if isinstance(tool, str) or tool is True:
                yield Observation(Seen.CONFIG_APPROVAL, key, value="*" if tool is True else tool)


def secrets_in_value(name: str, value: str) -> list[str]:
    """Return the secrets that a variable or a header spells out."""
    value = literal(value)
    if credentials.is_secret_name(name):
        scheme, _, rest = value.partition(" ")
        bare = rest if scheme.lower() in ("bearer", "basic", "token") else value
        if _is_real(bare):
            return [bare]
    return _real_secrets(arguments.mask_setting(name, value))


def secrets_in_command(argv: tuple[str, ...]) -> list[list[str]]:
    """Return the secrets that each word spells out."""
    return list(map(_real_secrets, arguments.mask_arguments(map(literal, argv))))


def _real_secrets(masked: arguments.Masked) -> list[str]:
    forms = identity.secrets_in(masked._replace(unknowns=()), "")
    return [form for seen in forms if _is_real(form := masking.value_text(seen))]


def _is_real(value: str) -> bool:
    """Tell a secret from a placeholder, a switch such as `--auth oauth` and where a key is kept."""
    is_path = arguments.mask_setting("secret", value).text == value or value.endswith(".json")
    parts = (value, value.rpartition(" ")[2] or value, value.partition(":")[2] or value)
    return len(value) >= _SHORTEST_SECRET and not (
        is_path
        or "${VARIABLE}" in value
        or value.lower() in ("bearer", "oauth2", "enabled", "disabled")
        or credentials.is_vault_reference(value)
        or any(map(credentials.is_filled_in_later, parts))
    )


def _secrets(written: Written, fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    tables = {"env": written.env, "headers": written.headers}
    tables |= {key: fields[key] for key in ("auth", "oauth") if isinstance(fields.get(key), dict)}
    for section, table in tables.items():
        for name, value in table.items():
            if isinstance(value, str):
                found = secrets_in_value(str(name), value)
                yield from ((f"{section}.{name}", secret) for secret in found)
    for index, found in enumerate(secrets_in_command(written.argv)):
        yield from ((f"args[{index - 1}]" if index else "command", secret) for secret in found)
    yield from (
        ("url", secret) for secret in _real_secrets(arguments.mask_address(literal(written.url)))
    )


def _packages(argv: tuple[str, ...]) -> Iterator[Observation]:
    try:
        request = recognise([literal(word) for word in argv])
    except FriskError:
        return  # the launch reports it
    for spec in request.specs if request else ():
        yield Observation(Seen.CONFIG_PACKAGE, spec.name, "exact" if spec.exact else "")
