"""What a server must not see: homes, the system's own folders, secret files and sockets."""

import fnmatch
import os
import re
from contextlib import suppress
from pathlib import Path

from frisk_core.limits import MAX_FOLDER_ENTRIES, MAX_MASKED_FILES

_SECRET_FILES = """
    .env .env.* .env-* .env_* *.env .envrc .dev.vars .flaskenv .netrc _netrc .npmrc .yarnrc.yml
    .pypirc pip.conf .pgpass .my.cnf .htpasswd .git-credentials .gitconfig .dockercfg .s3cfg .boto
    .vault-token .terraformrc .*_history id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keytab *.ovpn *.password
    *.tfstate *.tfstate.* *.tfvars *.secret *.secrets *.token kubeconfig *.kubeconfig
    shadow shadow- gshadow gshadow- credentials secrets token .token auth.json token.json
    tokens.json *credentials*.json credentials.toml credentials.y*ml credentials.ini
    secret.json secrets.json secret.y*ml secrets.y*ml secrets.toml secrets.ini secrets.txt
    client_secret*.json *service?account*.json *serviceaccount*.json *.keys.json
    mcp.json .mcp.json mcp_config.json *mcp_settings.json claude_desktop_config.json .claude.json
    settings.local.json opencode.json opencode.jsonc
"""
_SECRET_FILE = re.compile("|".join(map(fnmatch.translate, _SECRET_FILES.split())), re.IGNORECASE)
# The clients' configs that have an ordinary name.
_CLIENT_CONFIG = re.compile(
    r"/\.(?:(?:gemini|zed|vscode)/settings\.json|codex/config\.toml|continue/mcpServers/[^/]+)$"
)
_NOT_SECRET = re.compile(r".*\.(example|sample|template|dist|pub)|cacert\.pem|ca-bundle\.pem")
_SECRET_FOLDERS = frozenset(
    {".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".gcloud", ".terraform"}
    | {".secrets", ".password-store", ".mcp-auth", ".pki"}
)
# Installed packages and caches: too many files to search on every scan, and not the user's own.
_UNSEARCHED = frozenset(
    {"node_modules", "site-packages", "__pycache__", ".mypy_cache", ".ruff_cache", ".hypothesis"}
)

KERNEL_TREES = (Path("/proc"), Path("/sys"), Path("/dev"))
_SYSTEM_TREES = ("/etc", "/run", "/var/run", "/boot", "/var/log", "/var/spool", "/var/backups")
# Folders that many users and programs share. Only paths inside them may be mounted.
_SHARED = ("/tmp", "/var", "/var/tmp", "/var/lib", "/mnt", "/media", "/srv", "/opt", "/Volumes")
_HOME_PARENTS = ("/home", "/Users")


def is_secret(path: Path) -> bool:
    """Whether its name, or that of a folder above it, says that it holds credentials."""
    if not _SECRET_FOLDERS.isdisjoint(path.parts):
        return True
    return not path.is_dir() and _is_secret_file(path.name, str(path.parent))


def _is_secret_file(name: str, folder: str) -> bool:
    if name == "config":  # a git remote's address can hold a token
        return "/.git/" in folder + "/"
    if "/." in folder and _CLIENT_CONFIG.search(f"{folder}/{name}"):
        return True
    return bool(_SECRET_FILE.match(name)) and not _NOT_SECRET.fullmatch(name)


def secrets_in(root: Path) -> list[Path] | None:
    """The secret files, sockets and pipes under a folder; None if there is too much to search."""
    found: list[Path] = []
    pending, seen = [str(root)], 0
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError:
            # Mask a folder that can be entered but not listed: its files can be opened by name.
            if os.access(folder, os.X_OK):
                found.append(Path(folder))
            continue
        for entry in entries:
            if entry.is_symlink():
                if _is_secret_file(entry.name, folder) or entry.name in _SECRET_FOLDERS:
                    real = Path(os.path.realpath(entry))
                    if root in real.parents and _holds_data(real, entry.name):
                        found.append(real)
            elif entry.is_dir():
                if entry.name in _SECRET_FOLDERS:
                    found.append(Path(entry))
                elif entry.name not in _UNSEARCHED and not entry.path.endswith("/.git/objects"):
                    pending.append(entry.path)
            elif not entry.is_file() or _is_secret_file(entry.name, folder):
                found.append(Path(entry))
        seen += len(entries)
        if seen > MAX_FOLDER_ENTRIES or len(found) > MAX_MASKED_FILES:
            return None
    return found


def _holds_data(real: Path, link_name: str) -> bool:
    return os.path.isdir(real) if link_name in _SECRET_FOLDERS else os.path.isfile(real)


def bound_sockets() -> set[Path]:
    """Return the paths of the host's Unix sockets, to mask those in unsearched folders too."""
    try:
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    except OSError:
        return set()
    names = {row.split(None, 7)[-1] for row in table.splitlines()[1:] if row.strip()}
    return {Path(os.path.realpath(name)) for name in names if name.startswith("/")}


class PrivateFolders:
    """The folders that are never mounted whole, such as homes and /etc. Test one with `in`."""

    def __init__(self) -> None:
        import pwd

        homes = [os.environ.get("HOME", ""), "/root"]
        with suppress(KeyError):
            homes.append(pwd.getpwuid(os.getuid()).pw_dir)
        with suppress(KeyError):
            homes.append(pwd.getpwnam(os.environ["SUDO_USER"]).pw_dir)
        self.homes = {_real(home) for home in homes if os.path.isabs(home)}
        self._home_parents = {_real(parent) for parent in _HOME_PARENTS}
        self._trees = [*KERNEL_TREES, *map(_real, _SYSTEM_TREES)]
        shared = {_real(folder) for folder in (*_SHARED, os.environ.get("TMPDIR") or "/tmp")}
        guarded = self.homes | self._home_parents | shared
        # Compare by device and inode: a bind mount or letter case can give a folder a second name.
        self._identities = {
            _identity(folder) for start in guarded for folder in (start, *start.parents)
        } - {None}

    def __contains__(self, folder: Path) -> bool:
        return (
            _identity(folder) in self._identities
            or folder.parent in self._home_parents
            or any(folder.is_relative_to(tree) for tree in self._trees)
            or is_secret(folder)
            or self._settings_depth(folder) == 1
            or (self._settings_depth(folder) == 2 and folder.parent.name in (".local", "Library"))
        )

    def is_settings(self, path: Path) -> bool:
        """Whether it is among a home's hidden files, where programs keep their logins."""
        return self._settings_depth(path) > 0

    def _settings_depth(self, path: Path) -> int:
        for home in path.parents:
            if home in self.homes or home.parent in self._home_parents:
                parts = path.relative_to(home).parts
                return len(parts) if parts[0].startswith(".") or parts[0] == "Library" else 0
        return 0


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
