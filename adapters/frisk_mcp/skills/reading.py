"""Turn a skill, a plugin or a bundle into evidence. Only a bundle's own server is ever started."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from frisk_core import skills
from frisk_core.model import FriskError, Observation, Seen
from frisk_mcp import skills as finding
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import BUNDLE_SUFFIXES, ConfigEntry, Skill
from frisk_source import skill_files
from frisk_system import files

# What a plugin gives a model or has run, besides its skills.
_PLUGIN_PARTS = r"(?:\.claude-plugin|commands|agents|hooks)/|(?:manifest|gemini-extension)\.json$"
_SKILL_FOLDERS = ("scripts/", "references/", "assets/")


def read(skill: Skill, found: ServerEvidence, list_server: Callable[[ConfigEntry], None]) -> None:
    """Fill in `found`. `list_server` adds the listing of a packed bundle's server."""
    if not os.path.exists(skill.path):
        raise FriskError(f"there is no {skill.path}. Check the path.")
    with _unpacked(skill.path, found) as (root, wanted):
        texts, digests, gaps = skill_files.read_files(root, wanted)
        found.observations += tuple(skill_files.observe(texts, gaps, root))
        if finding.is_bundle(root):
            # A bundle's other files are a server's code, which no model reads.
            kept = {p: t for p, t in texts.items() if p == "manifest.json" or skills.is_main(p)}
            digests |= {path: skills.digest_of(text) for path, text in texts.items()}
            texts = kept
        if not texts:
            raise FriskError(f"{skill.path} has no SKILL.md that can be read. Check the path.")
        for path in (skills.MAIN_FILE, ".claude-plugin/plugin.json", "manifest.json"):
            if path in texts and not texts[path].strip():
                raise FriskError(f"its {path} is empty. Download or save it again.")
        read = skills.skill_of(_own_name(texts, skill.path), texts, digests)
        if found.target.integrity:
            read["sha256"]["(archive)"] = found.target.integrity.removeprefix("sha256:")
            for entry in finding.servers_of(root, found.name)[:1]:
                list_server(entry)
        found.inventory = replace(found.inventory, skills=(read, *found.inventory.skills))
        found.note(*skill_files.coverage_of(gaps))


@contextmanager
def _unpacked(path: Path, found: ServerEvidence) -> Iterator[tuple[Path, Callable[[str], bool]]]:
    """Yield the folder to read, and a test of which paths in it belong to the skill."""
    if path.is_dir():
        yield path, lambda _: True
    elif path.name.lower().endswith((*BUNDLE_SUFFIXES, ".zip")):
        from frisk_sandbox.project import archive
        from frisk_sandbox.scratch import scratch_folder

        with scratch_folder() as scratch:
            root, notes = archive.unpack(path, scratch / "bundle")
            found.target = replace(found.target, integrity=archive.digest(path))
            yield root, lambda _: True
            found.note(*notes)
    else:
        yield _around(path.resolve())


def _around(page: Path) -> tuple[Path, Callable[[str], bool]]:
    """Return the folder of a SKILL.md, and a test of which paths in it belong to the skill.

    A folder that isn't named after the skill may hold unrelated files, as ~/Downloads does. From
    such a folder, only the usual subfolders and the files that the page mentions are read.
    """
    text = files.read(page).decode("utf-8", "replace").replace("\0", "")
    if (skills.front_matter(skills.plain(text)) or {}).get("name") == page.parent.name:
        return page.parent, lambda _: True

    def is_named(path: str) -> bool:
        top = "".join(path.partition("/")[:2])
        is_in_text = re.search(r"[./]", top) and re.search(rf"(?<![\w-]){re.escape(top)}", text)
        return path == page.name or top in _SKILL_FOLDERS or bool(is_in_text)

    return page.parent, is_named


def _own_name(texts: dict[str, str], path: Path) -> str:
    """Return the name that it gives itself, so that two copies in two places can be compared."""
    pages = (text for name, text in texts.items() if "/" not in name and skills.is_main(name))
    names = [(skills.front_matter(text) or {}).get("name", "") for text in pages]
    for manifest in (".claude-plugin/plugin.json", "manifest.json"):
        names += re.findall(r'"name"\s*:\s*"([^"\\]{1,200})"', texts.get(manifest, ""))
    return next(filter(None, names), path.resolve().stem)[:200]


def in_project(
    root: Path, left_out: Callable[[list[str]], set[str]], found: ServerEvidence
) -> None:
    """Add a project's skills and a plugin's parts to an audit, but for the paths in `left_out`."""
    is_plugin = finding.is_plugin(root)
    folders = [
        f"{Path(parent).relative_to(root).as_posix()}/".removeprefix("./")
        for parent in _folders_with_skills(root)
    ]

    def is_part(path: str) -> bool:
        leads_there = path.endswith("/") and any(one.startswith(path) for one in folders)
        is_plugins = is_plugin and re.match(_PLUGIN_PARTS, path)
        # A SKILL.md at the top is beside the server's own code, which is audited as code.
        is_skills = skills.is_main(path) or any(one and path.startswith(one) for one in folders)
        return bool(leads_there or is_plugins or is_skills)

    if folders or is_plugin:
        texts, _, gaps = skill_files.read_files(root, is_part)
        for path in left_out(list(texts)):
            del texts[path]
        pages = (Observation(Seen.SKILL_FILE, path, value=text) for path, text in texts.items())
        found.observations += (*pages, *skill_files.observe(texts, gaps))
        found.note(*skill_files.coverage_of(gaps))


def _folders_with_skills(root: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - set(skills.NOT_ITS_OWN))
        yield from [parent] if any(map(skills.is_main, names)) else ()
