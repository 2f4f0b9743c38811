"""Download a package's own file once, check it against the signed hash, and install from it."""

from __future__ import annotations

import base64
import hashlib
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from frisk_core.lock.launch import PLATFORM_MARK
from frisk_core.model import FriskError
from frisk_sandbox.fetch.npm import Npm, own_programs, run_install_scripts
from frisk_sandbox.fetch.pypi import PyPI, program_owners, site_of, wheel_tags
from frisk_sandbox.fetch.tools import Download, Mismatch, NeedsBuilding
from frisk_sandbox.project.registry import save_url
from frisk_system.runners import PackageRequest, Spec, npm_spec, pypi_spec
from frisk_trust.releases import NPM, Release

# Strongest first. SHA-1, which old npm packages have, can be forged.
_FORMS = (
    r"(sha512)-([A-Za-z0-9+/]{86}==)",
    r"(sha384)-([A-Za-z0-9+/]{64})",
    r"(sha256)-([A-Za-z0-9+/]{43}=)",
    r"(sha256):([0-9a-f]{64})",
)


@dataclass(frozen=True, slots=True)
class SignedHash:
    algorithm: str
    digest: bytes
    # The tag of a wheel that only some machines install.
    platform: str

    def check(self, path: Path, subject: str) -> None:
        with open(path, "rb") as file:
            found = hashlib.file_digest(file, self.algorithm).digest()
        if found != self.digest:
            raise Mismatch(
                f"the download of {subject} is not the file that was scanned.\n"
                f"signed:     {self.algorithm}:{self.digest.hex()}\n"
                f"downloaded: {self.algorithm}:{found.hex()}\n"
                "Check your registry settings, and tell the index's owner."
            )


def signed_hash(integrity: str | None, subject: str) -> SignedHash:
    hashes, _, platform = (integrity or "").partition(PLATFORM_MARK)
    for form in _FORMS:
        for word in hashes.split():
            if match := re.fullmatch(form, word):
                digest = bytes.fromhex(match[2]) if ":" in word else base64.b64decode(match[2])
                return SignedHash(match[1], digest, platform)
    raise FriskError(
        f"the badge of {subject} has no {'SHA-2 ' if integrity else ''}hash, so a download can't "
        "be checked. Nothing was installed. `frisk pin` needs no hash."
    )


_PORTABLE_WHEEL = "py3-none-any"


@dataclass(frozen=True, slots=True)
class Contents:
    # Each program's name, and its path inside the install.
    programs: dict[str, str]
    # The packages that have install scripts.
    scripts: list[str]


def download_file(
    release: Release, signed: SignedHash, folder: Path, download: Download, timeout: float
) -> Path:
    """Download into an empty folder. The caller checks the bytes."""
    if release.ecosystem == NPM:
        # Use a throwaway cache, so that a rejected download is not kept.
        request = _request(release, npm_spec(str(release)), f"--cache={folder / 'cache'}")
        return Npm(request).download_alone(folder, download)
    entry = PyPI(_request(release, pypi_spec(str(release)))).locate_alone(folder, download)
    file = _signed_file(entry, signed, release)
    url = urlsplit(file.get("url", ""))
    source = file.get("path") or unquote(url.path)
    path = folder / re.sub(r"[^\w.+!-]", "_", file.get("name") or source.rpartition("/")[2])
    if url.scheme in ("http", "https"):
        save_url(file["url"], path, download, timeout)
    else:  # the user's index is a folder
        shutil.copyfile(folder / source, path)
    return path


def install_file(
    release: Release, path: Path, download: Download, *, run_scripts: bool
) -> Contents:
    """Install into the folder that holds the file."""
    try:
        install = _install_npm if release.ecosystem == NPM else _install_pypi
        return install(release, path, download, run_scripts)
    except NeedsBuilding as error:
        if release.ecosystem == NPM:
            raise
        raise FriskError(
            f"{release}, or a dependency, has no wheel on the index, and building one runs its "
            "code. Nothing was installed. --run-scripts allows that, with no sandbox."
        ) from error


def _request(release: Release, spec: Spec, *options: str) -> PackageRequest:
    runner = "npx" if release.ecosystem == NPM else "uvx"
    return PackageRequest(release.ecosystem, runner, (spec,), None, (), options=options)


def _signed_file(entry: dict[str, Any], signed: SignedHash, release: Release) -> dict[str, Any]:
    """Pick the one file that the badge covers. The index's hashes only locate it, never verify."""
    wheels: list[dict[str, Any]] = entry.get("wheels", [])
    sources: list[dict[str, Any]] = [entry["sdist"]] if "sdist" in entry else []
    for file in (*wheels, *sources):
        if file.get("hashes", {}).get(signed.algorithm) == signed.digest.hex():
            return file
    tag = signed.platform or _PORTABLE_WHEEL
    alike = [wheel for wheel in wheels if tag in wheel_tags(wheel)]
    if not alike and signed.platform:
        raise FriskError(
            f"the badge of {release} covers its wheel for {tag!r}, which the index does not offer "
            "to this machine. Nothing was installed. Scan and sign it on a machine like this one."
        )
    return (alike or sources or wheels)[0]


def _install_npm(release: Release, path: Path, download: Download, run_scripts: bool) -> Contents:
    manifest = Npm(_request(release, npm_spec(str(release)))).install_archive(path, download)
    if run_scripts:
        run_install_scripts(path.parent, download)
    programs = own_programs(path.parent, release.name)
    for program in programs.values():
        (path.parent / program).chmod(0o755)
    return Contents(programs, manifest.skipped_scripts)


def _install_pypi(release: Release, path: Path, download: Download, run_scripts: bool) -> Contents:
    if path.suffix != ".whl" and not run_scripts:
        raise NeedsBuilding("a source archive")
    name, root = canonicalize_name(release.name), path.parent
    spec = Spec(name, f"{name} @ {path.as_uri()}", exact=True)
    installer = PyPI(_request(release, spec), may_build=run_scripts)
    installer.resolve(root, download)
    venv = installer.install_environment(root, download)
    programs = {
        program: f"{venv.name}/bin/{program}"
        for program, owners in program_owners(site_of(venv)).items()
        if name in owners and (venv / "bin" / program).is_file()
    }
    return Contents(programs, [])
