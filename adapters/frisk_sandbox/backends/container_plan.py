"""Adapts a launch plan made for the host, so that it runs in a container image.

The system and the interpreters come from the image. The server's code, its libraries and its
decoys come from the host.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from frisk_sandbox.mounts import SEARCH_PATH, View, show_system
from frisk_sandbox.mounts.lookup import find_program
from frisk_sandbox.mounts.programs import SHELLS, first_command, shebang_of
from frisk_sandbox.plan import SANDBOX_ID, LaunchPlan, Mode, Mount, SandboxError

_PYTHON = re.compile(r"python(3(\.\d+)?)?")


@dataclass(frozen=True)
class Contents:
    """An image's name, its PATH, and the programs on that PATH."""

    name: str
    search_path: tuple[str, ...]
    programs: Mapping[str, str]  # name -> path

    def program(self, *names: str) -> str:
        for name in names:
            if name in self.programs:
                return self.programs[name]
        raise SandboxError(
            f"the image {self.name!r} has no {names[-1]}, which this server needs. "
            "Build one that has it (see frisk's Containerfile), and name it with --sandbox-image."
        )


def fit(plan: LaunchPlan, image: Contents) -> LaunchPlan:
    """The plan without the host's system or links, and with the image's interpreter."""
    host = _HostSystem()
    mounts = list(_global_modules(plan.argv, host))
    mounts += (mount for mount in plan.mounts if not host.provides(mount))
    plan = _with_interpreter(replace(plan, mounts=tuple(mounts)), image, host)
    mounts = list(plan.mounts)
    for link in plan.links:
        if link not in host.links and not host.holds(link):
            mounts += _in_place_of(link, plan.mounts)
    ordered = sorted({mount.target: mount for mount in mounts}.items())
    return replace(
        plan,
        env={**plan.env, "PATH": _search_path(plan.env.get("PATH", ""), image)},
        mounts=tuple(mount for _, mount in ordered),
        links={},
    )


def with_files(plan: LaunchPlan, scratch: Path, user: tuple[int, int]) -> LaunchPlan:
    """The plan with a real file in `scratch` for each made-up or masked one."""
    texts = plan.unmounted_files()
    for path, ids in ((Path("/etc/passwd"), user), (Path("/etc/group"), user[1:])):
        if path in texts:
            texts[path] = _renumbered(texts[path], ids)
    masked = (mount for mount in plan.mounts if mount.mode is Mode.MASKED)
    texts |= {mount.target: "" for mount in masked if not mount.source.is_dir()}
    mounts = {mount.target: mount for mount in plan.mounts}
    for number, (target, text) in enumerate(texts.items()):
        source = scratch / str(number)
        source.write_text(text)
        mounts[target] = Mount(source, target)
    return replace(plan, mounts=tuple(mount for _, mount in sorted(mounts.items())), files={})


def _renumbered(table: str, ids: Sequence[int]) -> str:
    """Give the made-up user the container's ids, and put its row first so that look-ups find it."""
    planned, actual = f":x:{f'{SANDBOX_ID}:' * len(ids)}", f":x:{':'.join(map(str, ids))}:"
    rows = sorted(table.splitlines(keepends=True), key=lambda row: planned not in row)
    return "".join(rows).replace(planned, actual)


class _HostSystem:
    """What every plan shows of this machine's operating system."""

    def __init__(self) -> None:
        view = View()
        show_system(view)
        mounts, self.links = view.finish()
        self._mounts = {mount for mount in mounts if mount.mode is not Mode.EMPTY}

    def provides(self, mount: Mount) -> bool:
        return mount in self._mounts

    def holds(self, path: Path) -> bool:
        covering = _covering(path, tuple(self._mounts))
        return covering is not None and covering.mode is Mode.READ_ONLY


def _with_interpreter(plan: LaunchPlan, image: Contents, host: _HostSystem) -> LaunchPlan:
    program, arguments = Path(plan.argv[0]), plan.argv[1:]
    real = Path(os.path.realpath(program))
    if _PYTHON.fullmatch(program.name):
        return _with_python(plan, image, host)
    if program.name in ("node", "nodejs", *SHELLS):
        return replace(plan, argv=(image.program(program.name), *arguments))
    if host.holds(real) and "node_modules" not in real.parts:
        return replace(plan, argv=(image.program(program.name), *arguments))
    shebang = shebang_of(real)
    if not shebang:
        return plan
    as_script = (str(real), *arguments)
    by_name = first_command(shebang[1:]) if Path(shebang[0]).name == "env" else None
    if by_name:
        found = find_program(by_name, plan.cwd, plan.env.get("PATH"))
        shebang = [str(found or by_name), *shebang[shebang.index(by_name) + 1 :]]
    if shebang_of(Path(shebang[0])):  # an interpreter that is itself a script is left to the kernel
        return replace(plan, argv=as_script)
    plan = _with_interpreter(replace(plan, argv=(*shebang, *as_script)), image, host)
    # If `env` can find the interpreter, run the script itself, as `launch_steps` expects.
    return replace(plan, argv=as_script) if by_name in image.programs else plan


def _global_modules(argv: Sequence[str], host: _HostSystem) -> Iterator[Mount]:
    """Yield mounts for a global npm install, which would be dropped with the host's system."""
    for real in (Path(os.path.realpath(word)) for word in argv if os.path.isabs(word)):
        trees = [folder for folder in real.parents if folder.name == "node_modules"]
        if trees and host.holds(real) and os.path.exists(real):
            yield Mount(trees[-1], trees[-1])


def _with_python(plan: LaunchPlan, image: Contents, host: _HostSystem) -> LaunchPlan:
    """Switch the plan to the image's Python, keeping the host's packages.

    A venv or prefix has the layout of a user base, so PYTHONUSERBASE loads it, `.pth` files too.
    """
    program = Path(plan.argv[0])
    real = Path(os.path.realpath(program))
    venv = program.parent.parent
    in_venv = os.path.isfile(venv / "pyvenv.cfg")
    base = venv if in_venv else Path(plan.env.get("PYTHONUSERBASE", real.parent.parent))
    libraries = [] if host.holds(base) else sorted(base.glob("lib/python3.*/site-packages"))
    versions = [folder.parent.name for folder in libraries]
    version = versions[-1] if versions and real.name not in versions else real.name
    # Packages are installed for one version of Python. A bare script can do with any.
    has_packages = libraries or any(mount.is_package for mount in plan.mounts)
    python = image.program(version) if has_packages else image.program(version, "python3")
    env = {**plan.env, "PYTHONUSERBASE": str(base)} if libraries else plan.env
    return replace(plan, argv=(python, *plan.argv[1:]), env=env)


def _search_path(planned: str, image: Contents) -> str:
    """Return a PATH with the image's folders ahead of any that holds a host interpreter."""

    def has_interpreter(folder: str) -> bool:
        names = ("python3", "node")
        return folder in SEARCH_PATH or any(os.path.exists(Path(folder, name)) for name in names)

    folders = list(filter(None, planned.split(":")))
    first = [folder for folder in folders if not has_interpreter(folder)]
    return ":".join(dict.fromkeys([*first, *image.search_path, *folders]))


def _in_place_of(link: Path, mounts: Sequence[Mount]) -> Iterator[Mount]:
    """Mount a link's target at the link's path, with its masks, as engines can't create links."""
    real = Path(os.path.realpath(link))
    around = _covering(real, mounts)
    if around and around == Mount(around.target, around.target) and os.path.exists(real):
        yield Mount(real, link)
    for mount in mounts:
        if mount.target.is_relative_to(real):
            yield replace(mount, target=link / mount.target.relative_to(real))


def _covering(path: Path, mounts: Sequence[Mount]) -> Mount | None:
    above = (mount for mount in mounts if path.is_relative_to(mount.target))
    return max(above, key=lambda mount: len(mount.target.parts), default=None)
