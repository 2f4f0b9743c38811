"""Read package names, and the command lines of package runners such as npx and uvx."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from frisk_core.model import FriskError
from frisk_system.programs import quote, without_credentials

NPM = "npm"
PYPI = "pypi"

_RUNNERS = {
    ("npx",): "npx",
    ("bunx",): "npx",
    ("pnpx",): "npx",
    ("bun", "x"): "npx",
    ("pnpm", "dlx"): "npx",
    ("yarn", "dlx"): "npx",
    ("npm", "exec"): "npm exec",
    ("npm", "x"): "npm exec",
    ("uvx",): "uvx",
    ("uv", "tool", "run"): "uvx",
    ("pipx", "run"): "pipx run",
}


def _table(**roles: str) -> dict[str, str]:
    return {flag: role for role, flags in roles.items() for flag in flags.split()}


# A `switch` takes no value and an `ignored` option takes one; neither changes what is fetched.
# Any option not listed is refused: it may name a config file or a program to run.
_NPM_OPTIONS = _table(
    switch="-y --yes --no --no-install -q --quiet -s --silent --prefer-online --prefer-offline"
    " --offline --ignore-scripts --ignore-existing --no-audit --no-fund --no-update-notifier"
    " --no-progress --bun",
    ignored="--loglevel --cache",
    package="-p --package",
    registry="--registry",
)
_UVX_OPTIONS = _table(
    switch="-q -qq --quiet -v --verbose --isolated -n --no-cache --refresh --reinstall"
    " -U --upgrade --offline --no-progress --native-tls --system-certs --no-build"
    " --no-env-file --no-python-downloads --compile-bytecode",
    ignored="--color --cache-dir --link-mode --refresh-package --reinstall-package"
    " -P --upgrade-package",
    package="--from",
    extra="-w --with",
    python="-p --python",
    registry="-i --index-url --default-index",
    index="--index --extra-index-url",
    setting="--prerelease --resolution --exclude-newer --index-strategy",
)
_OPTIONS = {
    "npx": _NPM_OPTIONS,
    "npm exec": _NPM_OPTIONS,
    "uvx": _UVX_OPTIONS,
    "uv run": _UVX_OPTIONS
    | _table(
        switch="--frozen --locked --no-sync --no-dev --no-editable --active --exact --inexact",
        ignored="--env-file",
        directory="--directory",
        project="--project",
        editable="--with-editable",
        requirements="--with-requirements",
        optional="--extra",
        all_optional="--all-extras",
        no_project="--no-project",
        script="-s --script",
        module="-m --module",
    ),
    "pipx run": _table(
        switch="-q --quiet -v --verbose --no-cache",
        package="--spec",
        extra="--with",
        python="--python",
        registry="-i --index-url",
    ),
}
# The roles whose options take no value.
_FLAGS = ("all_optional", "no_project", "script", "module")

_NPM_SPEC = r"((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:@((?!\.)[\w.+^~<>=|* -]*))?"
_NPM_EXACT = r"[=v]?(\d+\.\d+\.\d+(?:-[\w.-]+)?)"
_PYPI_SPEC = r"([a-z0-9][\w.-]*)(\[[\w., -]*\])? *(?:@([\w.!+]+)|([<>=!~][\w.!+*<>=~, -]+))?"
_ARCHIVES = (".tgz", ".tar", ".tar.gz", ".zip", ".whl", ".py")


@dataclass(frozen=True, slots=True)
class Spec:
    """One package from a registry. `text` is the specifier that is passed to the installer."""

    name: str
    text: str
    exact: bool


@dataclass(frozen=True, slots=True)
class PackageRequest:
    ecosystem: str
    runner: str
    specs: tuple[Spec, ...]
    # The program to run; None leaves the choice to the first package.
    program: str | None
    args: tuple[str, ...]
    python: str | None = None
    # Installer options that change what is fetched, as `--flag=value`.
    options: tuple[str, ...] = ()
    registries: tuple[str, ...] = ()
    # Pinned versions: the text of a package-lock.json, or NAME==VERSION lines.
    lock: str = ""
    # Whether an earlier download will do, even if a newer version might exist.
    prefers_cache: bool = False

    @property
    def exact(self) -> bool:
        return all(spec.exact for spec in self.specs)


def recognise(argv: Sequence[str]) -> PackageRequest | None:
    """Return what a runner's command line asks for, or None for any other command."""
    words = (os.path.basename(argv[0]), *argv[1:])
    for prefix, runner in _RUNNERS.items():
        if words[: len(prefix)] == prefix:
            given, rest = _split(runner, list(words[len(prefix) :]))
            if not rest:
                raise FriskError(f"`{runner}` names no package. Add one: `{runner} NAME`.")
            build = _npm_request if _OPTIONS[runner] is _NPM_OPTIONS else _tool_request
            return build(runner, given, rest[0], tuple(rest[1:]))
    return None


def read_uv_run(argv: Sequence[str]) -> tuple[dict[str, list[str]], list[str]] | None:
    """Return the options of `uv run` by role, and its command. Return None for any other."""
    if os.path.basename(argv[0]) != "uv" or "run" not in argv:
        return None
    before, rest = _split("uv run", list(argv[1:]))
    if rest[:1] != ["run"]:
        return None
    given, command = _split("uv run", rest[1:])
    if not command:
        raise FriskError("`uv run` names nothing to run. Add a script or a command.")
    return {role: before.get(role, []) + given.get(role, []) for role in before | given}, command


def pinned(request: PackageRequest, name: str | None, version: str | None) -> PackageRequest:
    """Return the request with that package at exactly that version, to be taken from the cache."""

    def exactly(spec: Spec) -> Spec:
        if spec.name != name or not version or spec.exact:
            return spec
        if request.ecosystem == NPM:
            return npm_spec(f"{name}@{version}")
        return pypi_spec(f"{re.split(r'[<>=!~]', spec.text)[0]}=={version}")

    return replace(request, specs=tuple(map(exactly, request.specs)), prefers_cache=True)


def installed_in_project(request: PackageRequest, cwd: Path) -> Path | None:
    """Return the project's own program if npx would run it, as it does for a bare name."""
    [spec, *_] = request.specs
    if request.ecosystem != NPM or request.program or spec.text != spec.name:
        return None
    program = cwd / "node_modules" / ".bin" / spec.name
    return program if request.runner in ("npx", "npm exec") and program.is_file() else None


def _split(runner: str, words: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Separate the runner's own options from the program and its arguments."""
    given: dict[str, list[str]] = {}
    rest: list[str] = []
    while words:
        word = words.pop(0)
        if word == "--":
            break
        if not word.startswith("-"):
            rest.append(word)
            if runner == "npm exec":  # it alone reads its options anywhere before `--`
                continue
            break
        flag, equals, value = word.partition("=")
        role = _OPTIONS[runner].get(flag)
        if role is None:
            raise FriskError(
                f"frisk does not apply `{runner}`'s option {flag!r} when it fetches a package. "
                "Leave it out, or install the server yourself and scan its command."
            )
        if role == "switch":
            continue
        if not equals and role not in _FLAGS:
            if not words:
                raise FriskError(f"`{runner} {flag}` needs a value.")
            value = words.pop(0)
        given.setdefault(role, []).append(f"{flag}={value}" if role == "setting" else value)
    return given, rest + words


def _npm_request(
    runner: str, given: Mapping[str, list[str]], first: str, args: tuple[str, ...]
) -> PackageRequest:
    packages = given.get("package")
    registries = tuple(map(_registry, given.get("registry", [])[-1:]))
    return PackageRequest(
        NPM,
        runner,
        tuple(map(npm_spec, packages or [first])),
        first if packages else None,
        args,
        options=tuple(f"--registry={url}" for url in registries),
        registries=registries,
    )


def _tool_request(
    runner: str, given: Mapping[str, list[str]], first: str, args: tuple[str, ...]
) -> PackageRequest:
    source = given.get("package")
    main = pypi_spec(source[-1] if source else first)
    added = pypi_request(runner, given)
    return replace(added, specs=(main, *added.specs), program=first if source else None, args=args)


def pypi_request(runner: str, given: Mapping[str, list[str]]) -> PackageRequest:
    """Return what the options alone ask for: more packages, a Python, and indexes."""
    # A comma separates requirements, except inside extras or before another bound.
    extras = [
        pypi_spec(text.strip())
        for value in given.get("extra", [])
        for text in re.split(r",(?![^\[]*\])(?! *[<>=!~])", value)
    ]
    default = [_registry(url) for url in given.get("registry", [])[-1:]]
    indexes = [_registry(url) for url in given.get("index", [])]
    return PackageRequest(
        PYPI,
        runner,
        tuple(extras),
        None,
        (),
        python=_python(given["python"][-1]) if "python" in given else None,
        options=(
            *(f"--default-index={url}" for url in default),
            *(f"--index={url}" for url in indexes),
            *given.get("setting", []),
        ),
        registries=(*default, *indexes),
    )


def npm_spec(text: str) -> Spec:
    match = re.fullmatch(_NPM_SPEC, text, re.ASCII | re.IGNORECASE)
    if not match or text.lower().endswith(_ARCHIVES):
        raise _not_from_registry(text)
    name, wanted = match[1], match[2] or ""
    if exact := re.fullmatch(_NPM_EXACT, wanted):
        return Spec(name, f"{name}@{exact[1]}", True)
    return Spec(name, f"{name}@{wanted}" if wanted else name, False)


def pypi_spec(text: str) -> Spec:
    match = re.fullmatch(_PYPI_SPEC, text, re.ASCII | re.IGNORECASE)
    if not match or text.lower().endswith(_ARCHIVES):
        raise _not_from_registry(text)
    # `packaging` is slow to import, and most commands name no Python package.
    from packaging.utils import canonicalize_name

    name, at = canonicalize_name(match[1]), match[3]
    bounds = f"=={at}" if at and at != "latest" else (match[4] or "").replace(" ", "")
    exact = re.fullmatch(r"===?[\w.!+-]+", bounds) is not None
    return Spec(name, f"{name}{match[2] or ''}{bounds}", exact)


def _not_from_registry(text: str) -> FriskError:
    return FriskError(
        f"{without_credentials(text)!r} is not a package name on a registry. frisk does not fetch "
        "from git, a URL or a path, because building from source runs the package's code. "
        "Name a published version, or scan the command that starts a copy you have built."
    )


def _registry(url: str) -> str:
    # uv's NAME=URL form would send the user's stored password for NAME to that URL.
    url = re.sub(r"^[\w.-]+=", "", url)
    if not re.fullmatch(r"https?://[!-~]+", url):
        raise FriskError(
            f"The registry {without_credentials(url)!r} is not an http(s) URL. Give its URL, "
            "or set it in your own npm or uv settings."
        )
    return url


def _python(wanted: str) -> str:
    # uv runs an interpreter to identify it, so a path here would be code outside the sandbox.
    match = re.fullmatch(r"(?:c?python[@-]?)?((?:[<>=~!]=?)?3[\d.,<>=!*]*)", wanted, re.ASCII)
    if not match:
        raise FriskError(f"`--python {wanted!r}` is not a version. Give one, as in --python 3.12.")
    return match[1]


class PackageSpec(NamedTuple):
    ecosystem: str
    spec: Spec


def parse_package(text: str) -> PackageSpec:
    """Take `npm:NAME[@V]`, `pypi:NAME[==V]`, or a bare name that only one registry could have."""
    prefix, _, rest = text.partition(":")
    if prefix.lower() in (NPM, PYPI):
        ecosystem = prefix.lower()
        if package := _as(ecosystem, rest):
            return package
        example = "npm:NAME@1.2.3" if ecosystem == NPM else "pypi:NAME==1.2.3"
        raise FriskError(f"This is not a package's name: {quote(text)} Write it as in {example}.")
    fitting = [package for ecosystem in (NPM, PYPI) if (package := _as(ecosystem, text))]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise FriskError(
            f"There is no folder {text!r}, and as a package it could be on npm or on PyPI, where "
            f"one name can belong to different people. Say which: npm:{text} or pypi:{text}. "
            "For a server of your own, name its folder and not its command."
        )
    raise FriskError(
        f"There is no such folder or file: {quote(text)} Name a folder, an archive, a git URL, "
        "npm:NAME or pypi:NAME."
    )


def _as(ecosystem: str, text: str) -> PackageSpec | None:
    if not re.fullmatch(r"[ -~]{1,400}", text):
        return None
    try:
        return PackageSpec(ecosystem, (npm_spec if ecosystem == NPM else pypi_spec)(text))
    except FriskError:
        return None
