"""A small machine to scan on: a home, a project, and a user who owns them."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import frisk_core
import frisk_sandbox

HERE = Path(__file__).parent
SANDBOXES = ["bwrap", "namespace"] if sys.platform == "linux" else ["seatbelt"]
# The second is Landlock as Ubuntu 24.04's kernel has it, with no scope for signals.
WITHOUT_NAMESPACES = ["landlock", "landlock-4"] if sys.platform == "linux" else []
# Only root can be both.
USERS = ["root", "user"] if os.geteuid() == 0 else ["user"]
UNPRIVILEGED_ID = 54321


class Host:
    def __init__(self, root, user):
        self.root = root
        self.drops = user == "user" and os.geteuid() == 0
        self.secret = "secret-" + os.urandom(8).hex()
        self.home, self.tmp = root / "home", root / "tmp"
        self.project, self.package = self.home / "project", self.home / ".cache/package"
        self.elsewhere = root / "elsewhere"
        for folder in (self.tmp, self.package, self.elsewhere, self.project / "node_modules"):
            folder.mkdir(parents=True)
        (self.project / "deploy/keys").mkdir(parents=True)
        for name in ("diary.txt", "project/.env", "project/deploy/keys/server.pem"):
            (self.home / name).write_text(self.secret)
        (self.project / "readme.txt").write_text("hello")
        (self.project / "shortcut").symlink_to(self.home / "diary.txt")
        for name in ("probe.py", "lingerer.py"):
            shutil.copy(HERE / name, self.project)
        self.python, self.env = sys.executable, {}
        self.scanner = shutil.copy(HERE / "scanner.py", root)
        self.scanner_env = {}
        if self.drops:
            self._hand_over()

    def _hand_over(self):
        """Give the user the folders, and copies of what may lie in root's closed home."""
        for package in (frisk_core, frisk_sandbox):
            copy = self.root / "code" / package.__name__
            shutil.copytree(Path(package.__file__).parent, copy)
            (copy / "__init__.py").write_text("")  # the rest needs third-party packages
        self.scanner_env = {"PYTHONPATH": str(self.root / "code")}
        for path in (self.root, *self.root.rglob("*")):
            os.lchown(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
        self.python = Path(sys.executable).resolve()
        if not all(folder.stat().st_mode & 0o001 for folder in self.python.parents):
            self._copy_python(self.home / ".pythons/3")

    def _copy_python(self, prefix):
        library = Path(sysconfig.get_path("stdlib"))
        unused = shutil.ignore_patterns("test", "site-packages", "config-*", "*.opt-?.pyc")
        shutil.copytree(library, prefix / "lib" / library.name, ignore=unused, copy_function=_link)
        for shared in library.parent.glob("*.so*"):
            _link(shared.resolve(), prefix / "lib" / shared.name)
        (prefix / "bin").mkdir()
        self.python = shutil.copy(self.python, prefix / "bin")
        self.env = {"LD_LIBRARY_PATH": str(prefix / "lib")}

    def identity(self):
        if not self.drops:
            return {}
        return {"user": UNPRIVILEGED_ID, "group": UNPRIVILEGED_ID, "extra_groups": []}

    @contextmanager
    def scan(self, backend, arguments, given=None):
        """Start a scanner; give it and the first line that its server printed."""
        env = {"HOME": str(self.home), "TMPDIR": str(self.tmp), "PATH": os.environ["PATH"]}
        with subprocess.Popen(
            [self.python, self.scanner],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=self.project,
            env={**env, **self.env, **self.scanner_env, "SCANNER_TOKEN": self.secret},
            **self.identity(),
        ) as scanner:
            probe = json.dumps({**(given or {}), "scanner": scanner.pid})
            job = {
                "backend": backend,
                "argv": [str(self.python), *arguments],
                "env": {**self.env, "PROBE": probe, "PACKAGE": str(self.package)},
                "package": str(self.package),
            }
            print(json.dumps(job), file=scanner.stdin, flush=True)
            yield scanner, scanner.stdout.readline().strip()


def _link(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def processes_with(marker):
    if sys.platform != "linux":
        rows = subprocess.check_output(["ps", "-Aww", "-o", "pid=,command="], text=True)
        return [int(row.split()[0]) for row in rows.splitlines() if marker in row]
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            if marker.encode() in Path("/proc", entry, "cmdline").read_bytes():
                found.append(int(entry))
        except OSError:
            continue
    return found
