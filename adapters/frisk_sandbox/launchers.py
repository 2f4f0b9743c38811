"""Work out what a command line really starts, and fetch what it would download."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, Status, Target
from frisk_sandbox.fetch import fetch, launch
from frisk_sandbox.mounts.programs import CODE_SUFFIXES, SHELLS
from frisk_sandbox.start import Start
from frisk_system import containers, runners
from frisk_system.programs import own_program
from frisk_system.runners import PackageRequest
from frisk_system.wrappers import unwrap

_CHOOSES_A_REGISTRY = r"(?i)npm_config_.*registry|(uv|pip)_\w*index(_url)?"
_NEEDS_DOWNLOADS = r"\b(?:npx|bunx|pnpx|dlx|uvx|uv|pipx|docker|podman)(?= )"


def prepare(
    given: Start, timeout: float, progress: Callable[[str], None], *, is_confined: bool
) -> Start:
    """Take the wrappers off a command, and fetch the package that it names, if any."""
    # A variable that gets a decoy here has a real value under the client.
    unknown = dict.fromkeys(given.decoy_env, "$")
    argv, added = unwrap(given.argv, {**unknown, **given.env}, given.cwd)
    start = replace(given, argv=argv, env={**given.env, **added})
    # A file of the project may be called npx too, and then that file is what runs.
    if own_program(argv[0], start.cwd, start.env.get("PATH")):
        return start
    if request := runners.recognise(argv):
        return _from_package(start, request, timeout, progress)
    if is_confined and (run := containers.recognise(argv)):
        return _from_image(start, run)
    if os.path.basename(argv[0]) == "uv":
        from frisk_sandbox import uv_run

        return uv_run.prepare(start, timeout, progress)
    return replace(start, coverage=_offline_notes(argv))


def _from_image(start: Start, run: containers.ContainerRun) -> Start:
    from frisk_sandbox.backends.image import ImageBackend

    image = ImageBackend(run)
    values = {name: start.env.get(name) if text is None else text for name, text in run.env.items()}
    name, tag = re.findall(r"(?s)\A(.*?)(?::([\w.-]+))?(?:@sha\d+:\w+)?\Z", run.image)[0]
    notes = []
    if run.unapplied:
        reason = (
            f"these options were left out, so it had no network and none of your files: "
            f"{', '.join(dict.fromkeys(run.unapplied))}"
        )
        notes.append(Coverage("container", Status.DEGRADED, reason))
    return replace(
        start,
        env={name: text for name, text in values.items() if text is not None},
        decoy_env=tuple(name for name, text in values.items() if text is None),
        image=image,
        target=Target(
            ecosystem="oci",
            package=name,
            version=tag or None,
            integrity=f"sha256:{image.image.id.removeprefix('sha256:')}",
        ),
        coverage=tuple(notes),
    )


def _from_package(
    start: Start, request: PackageRequest, timeout: float, progress: Callable[[str], None]
) -> Start:
    if installed := runners.installed_in_project(request, start.cwd):
        reason = f"not fetched: npx would run ./node_modules/.bin/{installed.name}, so that ran"
        note = Coverage("package", Status.RAN, reason)
        return replace(start, argv=(str(installed), *request.args), coverage=(note,))
    if start.approved:
        request = runners.pinned(request, start.approved.package, start.approved.version)
    fetched = fetch(request, cwd=start.cwd, timeout=timeout, progress=progress)
    package = fetched.package
    target = Target(
        ecosystem=request.ecosystem,
        package=package.name,
        version=package.version,
        integrity=package.integrity,
    )
    return replace(
        start,
        argv=(*launch.command(fetched), *request.args),
        local=_names_a_script(request.args, start.cwd),
        fetched=fetched,
        target=target,
        coverage=(*fetched.coverage, *_unapplied_registries([*start.env, *start.decoy_env])),
    )


def _names_a_script(args: Iterable[str], cwd: Path) -> bool:
    """Whether an argument is a local script, as in `npx tsx server.ts`."""
    paths = (re.sub(r"(?<=\.py):\w+$", "", word) for word in args)
    return any(Path(path).suffix in CODE_SUFFIXES and os.path.isfile(cwd / path) for path in paths)


def _offline_notes(argv: Sequence[str]) -> tuple[Coverage, ...]:
    is_wrapper = os.path.basename(argv[0]) in (*SHELLS, "env")
    if not is_wrapper or not (runner := re.search(_NEEDS_DOWNLOADS, " ".join(argv[1:]))):
        return ()
    reason = (
        f"the line does more than start one command, so it ran as written, and {runner[0]} in it "
        "could fetch nothing. Give the plain command, with its folder in `cwd` and its variables "
        "in `env`"
    )
    return (Coverage("package", Status.DEGRADED, reason),)


def _unapplied_registries(names: Iterable[str]) -> list[Coverage]:
    return [
        Coverage("registry", Status.DEGRADED, f"the server's {name} was not used for fetching")
        for name in names
        if re.fullmatch(_CHOOSES_A_REGISTRY, name)
    ]
