"""Read a package that can't be installed without running code, from its own archive alone."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from frisk_core.model import Coverage, FriskError, Status, Target
from frisk_sandbox.fetch.npm import Npm
from frisk_sandbox.fetch.pypi import PyPI
from frisk_sandbox.fetch.tools import Download
from frisk_sandbox.project import archive, limits
from frisk_sandbox.project.declared import declared
from frisk_sandbox.project.files import Files
from frisk_sandbox.project.model import Project, no_command
from frisk_system.runners import NPM, Request


def from_archive_alone(
    request: Request,
    why: FriskError,
    scratch: Path,
    *,
    timeout: float,
    progress: Callable[[str], None],
) -> Project:
    [spec], ecosystem, folder = request.specs, request.ecosystem, scratch / "download"
    folder.mkdir()
    download, version = Download(spec.text, timeout, progress), None
    if ecosystem == NPM:
        path = Npm(request).download_alone(folder, download)
    else:
        entry = PyPI(request).locate_alone(folder, download)
        version = entry.get("version")
        path = _download(entry.get("sdist") or entry["wheels"][0], folder, download, timeout)
    root, notes = archive.unpack(path, scratch / "source")
    files = Files(root)
    about = declared(files, ecosystem)
    version = version or about.version
    reason = f"{spec.name} was unpacked and read, but not installed"
    return Project(
        root,
        ecosystem,
        ecosystem,
        Target(
            ecosystem=ecosystem, package=spec.name, version=version, integrity=archive.digest(path)
        ),
        cwd=root,
        dependencies=about.dependencies,
        resolved={spec.name: version} if version else {},
        unresolved="they can't be resolved without building a package",
        install_scripts=about.install_scripts,
        coverage=(
            Coverage("package", Status.DEGRADED, reason),
            no_command(why),
            *notes,
            *files.coverage(),
        ),
    )


def _download(file: dict[str, Any], folder: Path, download: Download, timeout: float) -> Path:
    url = urlsplit(file.get("url", ""))
    if url.scheme in ("http", "https"):
        path = folder / re.sub(r"[^\w.+-]", "_", "_" + unquote(url.path).rpartition("/")[2][-100:])
        save_url(file["url"], path, download, timeout)
    else:  # the user's index is a folder
        path = folder / (file.get("path") or unquote(url.path))
    expected = file.get("hashes", {}).get("sha256")
    if expected and archive.digest(path) != f"sha256:{expected}":
        raise FriskError(
            f"The archive of {download.subject} does not match the index's hash. Try again; "
            "if it still differs, do not trust this index."
        )
    return path


def save_url(url: str, path: Path, download: Download, timeout: float) -> None:
    import httpx2

    deadline = time.monotonic() + timeout
    try:
        with (
            httpx2.stream(
                "GET",
                url,
                headers={"Accept-Encoding": "identity"},
                follow_redirects=True,
                timeout=timeout,
            ) as response,
            open(path, "wb") as saved,
        ):
            if not response.is_success:
                raise download.unreachable(f"its archive gave status {response.status_code}")
            for chunk in response.iter_raw():
                saved.write(chunk)
                if time.monotonic() > deadline:
                    raise download.unreachable(f"its archive took more than {timeout:g} s")
                if saved.tell() > limits.ARCHIVE_BYTES:
                    raise FriskError(
                        f"The archive of {download.subject} is over {limits.ARCHIVE_BYTES:,} "
                        "bytes. Unpack it yourself and audit the folder."
                    )
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise download.unreachable(str(error)) from error
