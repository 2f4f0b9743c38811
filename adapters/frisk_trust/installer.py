"""Install a package that matches its badge. A staging folder makes the install atomic."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from frisk_core.model import FriskError
from frisk_core.score import EXIT_FAIL
from frisk_sandbox.fetch.tools import Download, Mismatch
from frisk_sandbox.project.start import choose_program
from frisk_sandbox.scratch import scratch_folder
from frisk_system.programs import quote
from frisk_trust import downloads
from frisk_trust.downloads import signed_hash
from frisk_trust.pinning import Choice, RefusedError
from frisk_trust.releases import NPM, Release, is_program_name

_RECEIPT = "frisk-install.json"
_RECEIPT_TYPE = "frisk-install/v1"


@dataclass(frozen=True, slots=True)
class Receipt:
    integrity: str | None
    programs: dict[str, str]
    scripts: list[str]
    scripts_allowed: bool

    def write(self, folder: Path) -> None:
        text = json.dumps({"type": _RECEIPT_TYPE, **asdict(self)}, indent=2)
        (folder / _RECEIPT).write_text(text + "\n", "utf-8")


def folder_for(release: Release, prefix: Path | None) -> Path:
    if prefix is None:
        from platformdirs import user_data_path

        prefix = user_data_path("frisk", appauthor=False) / "servers"
    return prefix.resolve() / release.ecosystem / release.name / release.version


def earlier_install(folder: Path, integrity: str | None, *, run_scripts: bool) -> Receipt | None:
    """Return a matching install's receipt, or None. A mismatch raises, as it may be in use."""
    if not os.path.lexists(folder):
        return None
    try:
        fields = json.loads((folder / _RECEIPT).read_bytes())
        receipt = Receipt(**fields) if fields.pop("type") == _RECEIPT_TYPE else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        receipt = None
    if receipt is None or receipt.integrity != integrity:
        problem = "holds something other than this badge's package"
    elif run_scripts and receipt.scripts and not receipt.scripts_allowed:
        problem = "was installed without its scripts"
    else:
        return receipt
    raise FriskError(f"{folder} {problem}. Remove it, or choose another --prefix.")


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Yield a staging folder, which is renamed to `folder` on success and deleted on failure."""
    missing = [parent for parent in folder.parents if not parent.exists()]
    staging = folder.with_name(f".partial-{os.urandom(8).hex()}")
    try:
        staging.mkdir(parents=True)
        yield staging
        if folder.exists():
            raise FriskError(f"another run has made {folder} meanwhile. Run this again to use it.")
        staging.rename(folder)
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        for parent in missing:
            with suppress(OSError):
                parent.rmdir()
        raise


@dataclass(frozen=True, slots=True)
class Installer:
    choice: Choice
    folder: Path
    timeout: float
    # Called with each status message and warning.
    note: Callable[[str], None]
    # Opens a context that lasts for the download, and yields a callback for each step.
    progress: Callable[[], AbstractContextManager[Callable[[str], None]]]

    def rehearse(self) -> None:
        earlier_install(self.folder, self.choice.badge.integrity, run_scripts=False)
        with self._checked_download():
            pass
        self.note(f"the download matches the signed hash. It would go in {self.folder}")

    def install(self, program: str | None, *, run_scripts: bool) -> list[str]:
        """Return the command that starts the installed copy."""
        release, integrity = self.choice.release, self.choice.badge.integrity
        receipt = earlier_install(self.folder, integrity, run_scripts=run_scripts)
        if receipt:
            self.note(f"already installed in {self.folder}. Its files were not checked again.")
        else:
            with self._checked_download() as (file, download), building(self.folder) as new:
                kept = Path(shutil.move(file, new / file.name))
                contents = downloads.install_file(release, kept, download, run_scripts=run_scripts)
                receipt = Receipt(integrity, contents.programs, contents.scripts, run_scripts)
                self._program(receipt, program, new)
                receipt.write(new)
            self.note(f"the download matches the signed hash. Installed in {self.folder}")
        if receipt.scripts and not receipt.scripts_allowed:
            self.note(
                f"warning: install scripts were not run for {quote(', '.join(receipt.scripts))} "
                "If the server needs them, remove the folder and add --run-scripts."
            )
        path = self._program(receipt, program, self.folder)
        with open(path, "rb") as start:
            is_bare = start.read(2) != b"#!" and path.suffix in (".js", ".mjs", ".cjs")
        return ["node", str(path)] if is_bare and release.ecosystem == NPM else [str(path)]

    @contextmanager
    def _checked_download(self) -> Iterator[tuple[Path, Download]]:
        release = self.choice.release
        signed = signed_hash(self.choice.badge.integrity, str(release))
        try:
            with scratch_folder() as scratch, self.progress() as progress:
                download = Download(str(release), self.timeout, progress)
                file = downloads.download_file(release, signed, scratch, download, self.timeout)
                signed.check(file, str(release))
                yield file, download
        except Mismatch as error:
            raise RefusedError(f"{error} Nothing was installed.", EXIT_FAIL) from error
        except OSError as error:
            raise FriskError(
                f"can't install into {self.folder}: {error.strerror or error}. "
                "Make room there, or choose another --prefix."
            ) from error

    def _program(self, receipt: Receipt, wanted: str | None, root: Path) -> Path:
        release = self.choice.release
        # Some clients expand `${...}` in a command, so a package's odd name can't go in one.
        programs = {
            name: root / path
            for name, path in receipt.programs.items()
            if is_program_name(name) and (root / path).is_file()
        }
        name = wanted or choose_program(programs, release.name)
        if name is None or not programs:
            raise FriskError(f"{release} has no program to run. Check that it is not a library.")
        if name not in programs:
            raise FriskError(
                f"{release} has no program {name!r}. Give --program one of: {', '.join(programs)}"
            )
        return programs[name]
