"""Prepare a detonation's realistic fake home, writable folders and install scripts."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from frisk_sandbox.decoys import Decoy, plant_dotenv, plant_dotfiles
from frisk_sandbox.detonation.install_scripts import Installer, Scripts, own_project
from frisk_sandbox.detonation.layout import Layout, named_folders, new_identity
from frisk_sandbox.mounts.edits import holder
from frisk_sandbox.mounts.programs import words_of
from frisk_sandbox.plan import LaunchPlan, Mode, Mount
from frisk_sandbox.session import Command
from frisk_system.runners import NPM


@dataclass(frozen=True, repr=False)
class Stage:
    """A prepared detonation. `home` is a host path; other paths are as the server sees them."""

    plan: LaunchPlan
    home: Path
    decoys: list[Decoy]
    installer: Installer
    package: Path | None  # the server's own code, if that lies outside the working folder
    samples: Path
    named: list[Path]  # the folders in the command's arguments
    # Whether a mount point can be made at a path without touching the user's files.
    can_mount: Callable[[Path], bool]


def set_stage(command: Command, mounts: Sequence[Mount | Path | str], scratch: Path) -> Stage:
    home, store, stand_in = scratch / "home", scratch / "data", scratch / "work"
    decoys, dotenv = plant_dotfiles(home), plant_dotenv(scratch / ".env")
    store.mkdir()
    stand_in.mkdir()
    identity = new_identity()
    named = named_folders(command.argv, command.cwd, Path(identity.home))
    if movable := not _needs_working_folder(command, mounts):
        command = replace(command, cwd=stand_in)
    layout = Layout(command.plan(home, dotenv.path, mounts, identity), store)
    if movable:
        layout.move_working_folder()

    scripts, package, project = Scripts(), None, None
    if command.fetched:
        package = layout.show_package(command.fetched)
        if command.target.ecosystem == NPM:
            scripts.add_tree(command.fetched.tree.root, package)
    elif project := _shown_project(layout.plan):
        scripts.add(project, project)
        if not scripts.to_run:
            project = None
        elif not project.is_relative_to(layout.plan.cwd):
            package = project
    layout.make_writable([layout.plan.cwd, *named], project)
    layout.show_dotenv(dotenv.path)
    # A server that is confined to the folders in its arguments must be able to reach the samples.
    samples = layout.show_samples([*(f for f in named if f != project), layout.plan.cwd])

    hostname = {Path("/etc/hostname"): f"{identity.hostname}\n"}
    plan = replace(layout.plan, files={**layout.plan.files, **hostname})
    if plan.shows(dotenv.path):
        decoys.append(dotenv)
    kept = project is None or _mode_at(plan, project) is Mode.WRITABLE
    installer = Installer(scripts, results_kept=kept)
    return Stage(plan, home, decoys, installer, package, samples, named, layout.is_ours)


def _needs_working_folder(command: Command, mounts: Sequence[Mount | Path | str]) -> bool:
    words = [*words_of(command.argv), *(str(m) for m in mounts if not isinstance(m, Mount))]
    relative = (word for word in words if not word.startswith(("/", "~")))
    return command.local or any(os.path.lexists(command.cwd / word) for word in relative)


def _shown_project(plan: LaunchPlan) -> Path | None:
    project = own_project(plan.argv, plan.cwd)
    return project if project and _mode_at(plan, project) is Mode.READ_ONLY else None


def _mode_at(plan: LaunchPlan, path: Path) -> Mode | None:
    mount = holder(plan, path)
    return mount.mode if mount else None
