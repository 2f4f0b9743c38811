"""Turn a launch, as it was written, into the `Target` that reports show and the lock holds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from frisk_cli.paths import portable_word
from frisk_cli.servers import Launch
from frisk_core import arguments, credentials
from frisk_core.arguments import Masked
from frisk_core.credentials import PLACEHOLDER
from frisk_core.model import FriskError, Target
from frisk_system import programs


def of_command(argv: tuple[str, ...], variables: Iterable[str]) -> Launch:
    """`variables` are as `--env` takes them. The value of one that is inherited is not recorded."""
    given = [variable.partition("=") for variable in variables]
    env = {name: value if equals else os.environ[name] for name, equals, value in given}
    settings = {f"env.{name}": value if equals else f"${{{name}}}" for name, equals, value in given}
    return Launch(argv, "", settings, argv, env, Path.cwd(), has_users_values=True)


def describe(launch: Launch) -> Target:
    """Return all of the target but its code and its package, which take longer to find."""
    settings = dict(launch.settings)
    if launch.url:
        words = [arguments.mask_address(launch.url)]
    else:
        own = programs.own_program(launch.expanded[0], launch.folder, launch.env.get("PATH"))
        words = arguments.mask_arguments(portable_command(launch.argv, is_own=own is not None))
        if not own and not programs.is_in_usual_place(launch.expanded[0], launch.folder):
            settings["program"] = portable_word(launch.argv[0])
    values = {name: _mask_setting(name, text, launch) for name, text in settings.items()}
    secrets = [secret for one in (*words, *values.values()) for secret in one.secrets]
    words = [_without_repeats(word, secrets) for word in words]
    values = {name: _without_repeats(value, secrets) for name, value in values.items()}

    unknowns = {name: value.unknowns for name, value in values.items()}
    unknowns["url" if launch.url else "command"] = tuple(u for w in words for u in w.unknowns)
    return Target(
        command=() if launch.url else tuple(word.text for word in words),
        url=words[0].text if launch.url else None,
        settings={name: values[name].text for name in sorted(values)},
        hidden={
            name: arguments.digest_of(name, found) for name, found in unknowns.items() if found
        },
    )


def with_code(target: Target, launch: Launch) -> Target:
    from frisk_system import local_code

    if not launch.expanded:
        return target
    return replace(target, code=local_code.digests(launch.expanded, launch.env, launch.folder))


def with_package(target: Target, launch: Launch) -> Target:
    """Add what the command itself says of its package, for when that is not fetched."""
    from frisk_system.runners import recognise

    try:
        request = recognise(launch.expanded) if target.command and not target.code else None
    except FriskError:
        return target  # The command is still compared word for word.
    if request is None:
        return target
    spec = request.specs[0]
    version = spec.text.replace("=", "@").rpartition("@")[2] if spec.exact else None
    return replace(target, ecosystem=request.ecosystem, package=spec.name, version=version)


def portable_command(argv: Sequence[str], *, is_own: bool) -> tuple[str, ...]:
    """An installed program loses its folder. `is_own` says that it is the server's own code."""
    folder, name = os.path.split(argv[0])
    is_launcher = programs.is_launcher(name)
    on_path = os.path.isabs(folder) and folder in os.get_exec_path()
    if not is_own if is_launcher else on_path:
        program = name
    else:
        program = portable_word(argv[0])
        # `./server` and `server` are different programs.
        program = program if not folder or "/" in program else f"./{program}"
    return (program, *map(portable_word, argv[1:]))


def _mask_setting(key: str, text: str, launch: Launch) -> Masked:
    name = key.partition(".")[2] if key.startswith(("env.", "headers.")) else key
    if name == key and text.startswith(("{", "[")):
        name = ""  # In a table such as "auth", each member's own name says whether it is secret.
    masked = arguments.mask_setting(name, text)
    is_literal = text != f"${{{name}}}" and key.startswith("env.")
    if launch.has_users_values and is_literal and masked.text == text:
        return Masked(PLACEHOLDER, (), (text,))
    return masked


def _without_repeats(masked: Masked, secrets: Iterable[str]) -> Masked:
    """Hide a secret that is also written where it would pass for plain."""
    for secret in secrets:
        if len(secret) > 5 and secret in masked.text and not credentials.is_plain(secret):
            text = masked.text.replace(secret, PLACEHOLDER)
            masked = Masked(text, masked.secrets, (*masked.unknowns, secret))
    return masked
