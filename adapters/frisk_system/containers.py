"""Read the command line of `docker run` or `podman run`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from frisk_core.model import FriskError

# Every other option takes a value.
_SWITCHES = (
    r"-[ditqP]+|--(?:detach|disable-content-trust|env-host|http-proxy|init|interactive|no-hosts"
    r"|no-healthcheck|oom-kill-disable|passwd|privileged|publish-all|quiet|read-only(?:-tmpfs)?"
    r"|replace|rmi?|sig-proxy|tls-verify|tty|unsetenv-all|use-api-socket)"
)
# Leaving these out changes nothing that a server can see.
_HARMLESS = r"-[itq]+|--(?:init|interactive|label|name|platform|pull|quiet|rm|tty)"


@dataclass(slots=True, repr=False)
class ContainerRun:
    engine: str
    image: str = ""
    args: tuple[str, ...] = ()
    # None stands for a variable that is passed on from the client's environment.
    env: dict[str, str | None] = field(default_factory=dict)
    # The options that choose what the image runs, as `--flag=value`.
    options: list[str] = field(default_factory=list)
    # Where the container would see the user's folders.
    volumes: list[str] = field(default_factory=list)
    # The names of the other options, none of which frisk applies.
    unapplied: list[str] = field(default_factory=list)


def recognise(argv: Sequence[str]) -> ContainerRun | None:
    """Return what the command asks a container engine for, or None for any other command."""
    engine, words = os.path.basename(argv[0]).removesuffix(".exe"), list(argv[1:])
    if engine not in ("docker", "podman"):
        return None
    words = words[words[:1] == ["container"] :]
    if words[:1] != ["run"]:
        raise FriskError(
            f"frisk can start a server only from `{engine} run IMAGE`, with no option before "
            "`run`. Scan that command for the server's image."
        )
    run = ContainerRun(engine)
    del words[0]
    while words and words[0].startswith("-"):
        word = words.pop(0)
        # A short option's value may follow it at once, and so may other short options.
        short = re.fullmatch(r"(?s)-[ditqP]*+(\w)=?(.*)", word)
        flag, has_value, value = (
            (f"-{short[1]}", short[2], short[2]) if short else word.partition("=")
        )
        if not has_value and not re.fullmatch(_SWITCHES, flag) and words:
            value = words.pop(0)
        _add_option(run, flag, value)
    if not words:
        raise FriskError(f"`{engine} run` names no image. Add one.")
    run.image, run.args = words[0], tuple(words[1:])
    return run


def _add_option(run: ContainerRun, flag: str, value: str) -> None:
    if flag in ("-e", "--env"):
        name, has_value, text = value.partition("=")
        run.env[name] = text if has_value else None
    elif flag in ("--entrypoint", "-w", "--workdir"):
        run.options.append(f"{'--workdir' if flag == '-w' else flag}={value}")
    elif not re.fullmatch(_HARMLESS, flag):
        run.unapplied.append(flag)
    if flag in ("-v", "--volume"):
        run.volumes += [part for part in value.split(":") if part.startswith("/")][-1:]
    elif flag == "--mount":
        run.volumes += re.findall(r"(?:^|,)(?:dst|destination|target)=(/[^,]*)", value)
