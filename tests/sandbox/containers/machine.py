"""An ordinary user with rootless Podman, and an image made from this machine's own files."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tarfile
from contextlib import suppress
from pathlib import Path

import frisk_cli
import frisk_client
import frisk_core
import frisk_mcp
import frisk_sandbox
import frisk_system
from tests.sandbox.isolation.host import Host, _link

# runc and cgroupfs work where there is no systemd, and on either version of cgroups.
_SETTINGS = '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
_UNUSED = re.compile(r"/(test|site-packages|config-[^/]*|idlelib|ensurepip)(/|$)|\.opt-.\.pyc$")
IMAGE_MARK = "/etc/made-for-the-test"


class Machine(Host):
    def __init__(self, root):
        super().__init__(root, "user")
        (root / "containers.conf").write_text(_SETTINGS)
        self.runtime = self.folder(root / "r")
        self.scanner_env |= {
            "USER": "tester",
            "XDG_RUNTIME_DIR": str(self.runtime),
            "CONTAINERS_CONF": str(root / "containers.conf"),
        }

    def folder(self, path):
        path.mkdir(mode=0o700)
        if self.drops:
            os.chown(path, self.identity()["user"], self.identity()["group"])
        return path

    def run(self, *command, env=None, **options):
        basics = {"HOME": str(self.home), "TMPDIR": str(self.tmp), "PATH": os.environ["PATH"]}
        return subprocess.run(
            command,
            env={**basics, **self.env, **self.scanner_env, **(env or {})},
            cwd=self.project,
            capture_output=True,
            text=True,
            check=False,
            **self.identity(),
            **options,
        )

    def podman(self, *words, **options):
        done = self.run("podman", *words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def containers(self):
        return self.podman("ps", "--all", "--quiet").split()

    def frisk(self, *words, env=None):
        env = {"PYTHONPATH": self._import_path, "SCANNER_TOKEN": self.secret, **(env or {})}
        return self.run(self.python, "-m", "frisk_cli", *words, env=env)

    def install_frisk(self):
        """The whole command, from copies of whatever lies in a closed home."""
        code = self.root / "whole"
        for package in (
            frisk_cli,
            frisk_client,
            frisk_core,
            frisk_mcp,
            frisk_sandbox,
            frisk_system,
        ):
            shutil.copytree(Path(package.__file__).parent, code / package.__name__)
        libraries = Path(sysconfig.get_path("purelib"))
        if self.drops and not all(folder.stat().st_mode & 0o001 for folder in libraries.parents):
            libraries = shutil.copytree(libraries, self.root / "libraries", copy_function=_link)
        self._import_path = f"{code}:{libraries}"

    def import_image(self, name, *, interpreters):
        archive = self.root / "image.tar"
        with tarfile.open(archive, "w", dereference=True) as tar:
            for target, source in _image_files(interpreters).items():
                tar.add(source, target, filter=_as_root)
            tar.add(Path(__file__).with_name("server.py"), "server.py", filter=_as_root)
            tar.addfile(tarfile.TarInfo(IMAGE_MARK.lstrip("/")))
        settings = ("--change=ENV PATH=/usr/local/bin:/usr/bin:/bin", "--change=ENV BAKED=in")
        self.podman("import", "--quiet", *settings, archive, name)
        archive.unlink()

    def stop_podman(self):
        """End the process that Podman leaves behind to hold this user's namespaces."""
        with suppress(OSError):
            os.kill(int((self.runtime / "libpod/tmp/pause.pid").read_text()), signal.SIGKILL)


def _image_files(interpreters):
    """Python and Node go in /usr/local, which is not where this machine need have them."""
    files = {"/bin/sh": "/bin/sh", "/usr/bin/env": "/usr/bin/env"}
    extensions = []
    if interpreters:
        library = Path(sysconfig.get_path("stdlib"))
        files["/usr/local/bin/node"] = shutil.which("node")
        files[f"/usr/local/bin/{library.name}"] = files["/usr/local/bin/python3"] = sys.executable
        extensions = list(library.glob("lib-dynload/*.so"))
    linked = subprocess.run(
        ["ldd", *files.values(), *extensions], capture_output=True, text=True, check=False
    )
    for path in re.findall(r"(/\S+) \(0x", linked.stdout):
        in_system = path.startswith(("/lib", "/usr/lib"))
        files[path if in_system else f"/usr/lib/{Path(path).name}"] = path
    if interpreters:
        files[f"/usr/local/lib/{library.name}"] = library
        # Debian's Node keeps parts of itself in these.
        parts = ("acorn", "acorn-walk", "cjs-module-lexer", "undici", "minimatch")
        files |= {p: p for part in parts if os.path.isdir(p := f"/usr/share/nodejs/{part}")}
    return files


def _as_root(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return None if _UNUSED.search(entry.name) else entry
