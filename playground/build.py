"""Build the playground: a static site that holds the page, Pyodide and the frisk-core wheel."""

import argparse
import base64
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from frisk_core import FriskError, __version__
from frisk_core.catalogue import RULESET_STAMP, ruleset

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CACHE = ROOT / ".cache" / "pyodide"

PYODIDE_VERSION = "314.0.8"
PYODIDE_PYTHON = "3.14"
PYODIDE_INTEGRITY = (
    "sha512-74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46"
    "AdnGo0oq7YHSVUpHsoarLQ=="
)
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
    "pyodide-lock.json",
)


def run(*command: str | Path, cwd: Path) -> str:
    program = shutil.which(command[0])
    if program is None:
        raise FriskError(f"{command[0]} was not found. Install it, then build again.")
    done = subprocess.run(
        [program, *command[1:]], cwd=cwd, capture_output=True, text=True, check=False
    )
    if done.returncode:
        shown = " ".join(map(str, command))
        raise FriskError(f"`{shown}` failed:\n{(done.stdout + done.stderr).strip()}")
    return done.stdout


def is_pinned_pyodide(archive: Path) -> bool:
    digest = base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()
    return f"sha512-{digest}" == PYODIDE_INTEGRITY


def fetch_pyodide(cache: Path = CACHE) -> Path:
    """Return the pinned npm archive, fetching it if the cache lacks a sound copy."""
    archive = cache / f"pyodide-{PYODIDE_VERSION}.tgz"
    if archive.exists() and is_pinned_pyodide(archive):
        return archive
    cache.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so that a build running alongside never sees half a file.
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        run("npm", "pack", "--ignore-scripts", f"pyodide@{PYODIDE_VERSION}", cwd=Path(scratch))
        fetched = Path(scratch, archive.name)
        if not is_pinned_pyodide(fetched):
            raise FriskError(
                f"npm's pyodide {PYODIDE_VERSION} does not have the pinned checksum. "
                "Check which registry `npm config get registry` names."
            )
        fetched.replace(archive)
    return archive


def unpack_pyodide(folder: Path) -> None:
    folder.mkdir()
    with tarfile.open(fetch_pyodide()) as archive:
        for name in PYODIDE_FILES:
            member = archive.extractfile(f"package/{name}")
            assert member is not None
            (folder / name).write_bytes(member.read())


def build_core_wheel(folder: Path) -> Path:
    project = ROOT / "packages" / "frisk-core"
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=project)
    return folder / f"frisk_core-{__version__}-py3-none-any.whl"


def pack_bridge(archive: Path) -> None:
    with zipfile.ZipFile(archive, "w") as packed:
        for module in sorted((HERE / "bridge").glob("*.py")):
            # An entry made this way has a fixed date, so that builds are the same.
            packed.writestr(zipfile.ZipInfo(f"bridge/{module.name}"), module.read_bytes())


def check_compiler(python: Path) -> None:
    """py-compile writes its own Python's bytecode, which only the same release can load."""
    found = run(python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])", cwd=ROOT).strip()
    if found != PYODIDE_PYTHON:
        raise FriskError(
            f"{python} is Python {found}, but Pyodide runs bytecode from {PYODIDE_PYTHON}. "
            "Name that Python, or leave out --precompile-with to ship source."
        )


def precompile(python: Path, archive: Path) -> Path:
    """Replace a wheel or zip with one that holds bytecode. A wheel's name changes."""
    run(python, "-m", "pyodide_cli", "py-compile", "--silent", archive, cwd=archive.parent)
    (compiled,) = archive.parent.glob(f"*{archive.suffix}")
    return compiled


def check_replaceable(out: Path) -> None:
    is_earlier_build = (out / "build.json").is_file() and (out / "frisk_core.whl").is_file()
    if out.exists() and not is_earlier_build and (out.is_file() or any(out.iterdir())):
        raise FriskError(f"{out} is not an earlier build. Give --out a new or empty folder.")


def build(out: Path, compiler: Path | None = None) -> None:
    """Write the site to `out`. An earlier build there is kept until the new one is whole."""
    out = out.resolve()
    check_replaceable(out)
    if compiler:
        # Not resolved: a virtual environment's python is a link out of it.
        compiler = Path(shutil.which(compiler) or compiler).absolute()
        check_compiler(compiler)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".build-") as name:
        scratch = Path(name)
        site = scratch / "site"
        shutil.copytree(HERE / "src", site)
        pack_bridge(site / "bridge.zip")
        unpack_pyodide(site / "pyodide")
        wheel = build_core_wheel(scratch)
        if compiler:
            wheel = precompile(compiler, wheel)
            with zipfile.ZipFile(wheel, "a") as archive:
                archive.writestr(f"frisk_core/{RULESET_STAMP}", ruleset())
            precompile(compiler, site / "pyodide" / "python_stdlib.zip")
        wheel.rename(site / "frisk_core.whl")
        files = sorted(path for path in site.rglob("*") if path.is_file())
        facts = {
            "version": __version__,
            "precompiled": compiler is not None,
            "sizes": {path.relative_to(site).as_posix(): path.stat().st_size for path in files},
        }
        (site / "build.json").write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")
        if out.exists():
            out.rename(scratch / "earlier")
        site.rename(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE / "dist", metavar="DIR")
    parser.add_argument(
        "--precompile-with",
        type=Path,
        metavar="PYTHON",
        help=f"a Python {PYODIDE_PYTHON} that has pyodide-build; without it, source is shipped",
    )
    options = parser.parse_args()
    try:
        build(options.out, options.precompile_with)
    except (FriskError, OSError) as error:
        sys.exit(f"Could not build the playground: {error}")
    if options.precompile_with:
        print(f"Built {options.out}, precompiled.")
    else:
        print(
            f"Built {options.out} with Python source, which starts more slowly. "
            f"To precompile: make playground PYTHON314=/path/to/python{PYODIDE_PYTHON}"
        )


if __name__ == "__main__":
    main()
