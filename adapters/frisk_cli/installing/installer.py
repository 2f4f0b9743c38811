"""Download once, check those bytes against the badge, and install those bytes."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from frisk_cli import console
from frisk_cli.installing import folders, packages
from frisk_cli.installing.choosing import Choice, Refused
from frisk_cli.installing.folders import Receipt
from frisk_cli.installing.hashes import signed_hash
from frisk_cli.installing.release import NPM, is_program_name
from frisk_cli.reporting import Reporter
from frisk_core.model import FriskError
from frisk_sandbox.fetch.tools import Download, Mismatch, quote
from frisk_sandbox.project.start import choose_program
from frisk_sandbox.scratch import scratch_folder


@dataclass(frozen=True, slots=True)
class Installer:
    choice: Choice
    folder: Path
    timeout: float
    reporter: Reporter

    def rehearse(self) -> None:
        folders.earlier_install(self.folder, self.choice.badge.integrity, run_scripts=False)
        with self._checked_download():
            pass
        self.reporter.note(f"the download matches the signed hash. It would go in {self.folder}")

    def install(self, program: str | None, *, run_scripts: bool) -> list[str]:
        """Return the command that starts the installed copy."""
        release, integrity = self.choice.release, self.choice.badge.integrity
        receipt = folders.earlier_install(self.folder, integrity, run_scripts=run_scripts)
        if receipt:
            self.reporter.note(
                f"already installed in {self.folder}. Its files were not checked again."
            )
        else:
            with self._checked_download() as (file, download), folders.building(self.folder) as new:
                kept = Path(shutil.move(file, new / file.name))
                contents = packages.install_file(release, kept, download, run_scripts=run_scripts)
                receipt = Receipt(integrity, contents.programs, contents.scripts, run_scripts)
                self._program(receipt, program, new)
                receipt.write(new)
            self.reporter.note(f"the download matches the signed hash. Installed in {self.folder}")
        if receipt.scripts and not receipt.scripts_allowed:
            self.reporter.warn(
                f"install scripts were not run for {quote(', '.join(receipt.scripts))} "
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
            with scratch_folder() as scratch, self.reporter.progress() as progress:
                download = Download(str(release), self.timeout, progress)
                file = packages.download_file(release, signed, scratch, download, self.timeout)
                signed.check(file, str(release))
                yield file, download
        except Mismatch as error:
            raise Refused(f"{error} Nothing was installed.", console.EXIT_FAIL) from error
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
