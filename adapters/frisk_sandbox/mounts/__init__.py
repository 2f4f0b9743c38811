"""Build up what a server sees of the host, starting with the system's programs and libraries."""

import glob
import os
import sys
from pathlib import Path

from frisk_sandbox.mounts import private
from frisk_sandbox.plan import SANDBOX_ID, Mode, Mount

_MAX_LINK_HOPS = 40
_FROM_HOST = (Mode.READ_ONLY, Mode.WRITABLE, Mode.THROWAWAY)


class View:
    """Collects a sandbox's mounts. Host paths are the same inside, so no argument is rewritten."""

    def __init__(self) -> None:
        self.private = private.PrivateFolders()
        self.notes: list[str] = []
        self._links: dict[Path, str] = {}
        self._searched: set[Path] = set()
        # If a path is in two of these collections, the one declared later wins.
        self._empty: set[Path] = set()
        self._covered: set[Path] = set()
        self._shown: set[Path] = set()
        self._masked: set[Path] = set()
        self._placed: dict[Path, Mount] = {}

    def follow(self, path: Path) -> Path:
        """Return the real path, and record each link on the way so that `path` works inside too."""
        real, pending, hops = Path("/"), list(reversed(path.parts[1:])), 0
        while pending:
            part = pending.pop()
            step = real.parent if part == ".." else real / part
            if hops < _MAX_LINK_HOPS and os.path.islink(step):
                hops += 1
                self._links[step] = os.readlink(step)
                pending.extend(reversed(Path(self._links[step]).parts))
                continue
            if part == ".." and os.path.isdir(real) and not self._holds_link(real):
                self.blank(real)  # `folder/..` resolves only if the folder exists
            real = step
        return real

    def _holds_link(self, folder: Path) -> bool:
        return any(link.is_relative_to(folder) for link in self._links)

    def show(self, path: Path) -> None:
        """Show installed software, if it exists and isn't private, without a search for secrets."""
        if not os.path.exists(path):
            return
        real = self.follow(path)
        if real.is_dir():
            if real not in self.private:
                self._shown.add(real)
        elif real.is_file() and not private.is_secret(real):
            self._shown.add(real)

    def show_system(self, path: Path) -> None:
        """Show a trusted path, if it exists, without checking whether it is private."""
        if os.path.exists(path):
            self._shown.add(self.follow(path))

    def show_folder(self, path: Path) -> str | None:
        """Show a folder with its secrets masked; or show it empty, and return why."""
        real = self.follow(path)
        if real in self.private:
            self.blank(real)
            return "it is a home, holds one, or is a system or settings folder"
        if self._searched.isdisjoint((real, *real.parents)):
            secrets = private.secrets_in(real)
            if secrets is None:
                self.blank(real)
                return "it is too large to search for secrets"
            self._searched.add(real)
            self._masked.update(secrets)
        self._shown.add(real)
        return None

    def blank(self, real: Path) -> None:
        """Mount an empty folder here, unless the host's folder is shown anyway."""
        if real != real.parent and not in_kernel_tree(real):
            self._empty.add(real)

    def cover(self, real: Path) -> None:
        """Hide a part of the system, unless it is asked for by name."""
        self._covered.add(real)

    def mask(self, real: Path) -> None:
        self._masked.add(real)

    def place(self, mount: Mount) -> None:
        """Add a mount that overrides anything else at its target."""
        self._placed[mount.target] = mount

    def exposes(self, real: Path) -> bool:
        """Whether the host's own content is visible at this path."""
        return _from_host(real, self._resolve())

    def finish(self) -> tuple[tuple[Mount, ...], dict[Path, str]]:
        mounts = self._resolve()
        late = [path for path in private.bound_sockets() if _from_host(path, mounts)]
        late = [path for path in late if os.access(path, os.F_OK) and path.is_socket()]
        late += [home for home in self.private.homes if self._inside_system(home, mounts)]
        if late:
            self._masked.update(late)
            mounts = self._resolve()
        links = {
            link: destination
            for link, destination in self._links.items()
            if not _from_host(link, mounts) and not in_kernel_tree(link)
        }
        return tuple(mounts.values()), links

    @staticmethod
    def _inside_system(home: Path, mounts: dict[Path, Mount]) -> bool:
        # /usr/home/ann is a real home, but /usr/sbin is only a service account's placeholder.
        return len(home.parts) > 3 and _from_host(home, mounts) and os.path.isdir(home)

    def _resolve(self) -> dict[Path, Mount]:
        wanted = {
            path: Mount(path, path, mode)
            for paths, mode in (
                (self._empty, Mode.EMPTY),
                (self._covered, Mode.MASKED),
                (self._shown, Mode.READ_ONLY),
                (self._masked, Mode.MASKED),
            )
            for path in paths
        } | self._placed
        kept: dict[Path, Mount] = {}
        for target in sorted(wanted, key=lambda path: path.parts):
            mount = wanted[target]
            needed = target in self._placed or mount.mode is Mode.MASKED
            if needed or not _from_host(target, kept):
                kept[target] = mount
        return kept


def in_kernel_tree(path: Path) -> bool:
    return any(path.is_relative_to(tree) for tree in private.KERNEL_TREES)


def _from_host(path: Path, mounts: dict[Path, Mount]) -> bool:
    for folder in (path, *path.parents):
        if folder in mounts:
            return mounts[folder].mode in _FROM_HOST
    return False


SEARCH_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

_SOFTWARE = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store"
# /etc is listed entry by entry: when frisk runs as root, file permissions protect nothing in it.
_SETTINGS = """
    /etc/ld.so.cache /etc/ld-musl-*.path /etc/alternatives /etc/localtime /etc/timezone
    /etc/os-release /etc/mime.types /etc/protocols /etc/services /etc/ssl/certs /etc/ssl/cert.pem
    /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf
    /etc/pki/tls/certs/ca-bundle.crt /etc/ca-certificates/extracted /etc/crypto-policies
    /etc/java*/security /etc/java*/*.cfg /etc/java*/logging.properties
"""
_MACOS = """
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Frameworks /Library/Developer/CommandLineTools /Library/Java /Applications/Xcode.app
    /var/db/timezone /var/db/dyld /var/select /var/db/xcode_select_link /etc/hosts
"""
# Parts of /usr where an administrator keeps settings, data or an application's source.
_LOCAL_DATA = "/usr/src /usr/local/src /usr/local/etc /usr/local/var /usr/local/ssl/private"


def show_software(view: View) -> None:
    for name in (_SOFTWARE + (_MACOS if sys.platform == "darwin" else "")).split():
        view.show_system(Path(name))


def show_system(view: View) -> None:
    show_software(view)
    for pattern in _SETTINGS.split():
        for name in glob.glob(pattern):
            view.show_system(Path(name))
    for name in _LOCAL_DATA.split():
        if os.path.isdir(name) and os.path.realpath(name) == name:
            view.cover(Path(name))
    for name in ("/tmp", "/var/tmp"):
        folder = view.follow(Path(name))
        view.place(Mount(folder, folder, Mode.EMPTY))


def made_up_files(user: str, home: str, hostname: str) -> dict[Path, str]:
    """Stand-ins for the files that would name the host's users and network."""
    return {
        Path("/etc/passwd"): "root:x:0:0:root:/root:/bin/sh\n"
        f"{user}:x:{SANDBOX_ID}:{SANDBOX_ID}:{user}:{home}:/bin/sh\n"
        "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
        Path("/etc/group"): f"root:x:0:\n{user}:x:{SANDBOX_ID}:\nnogroup:x:65534:\n",
        Path("/etc/hosts"): f"127.0.0.1 localhost {hostname}\n::1 localhost\n",
        Path("/etc/nsswitch.conf"): "passwd: files\ngroup: files\nhosts: files dns\n",
    }
