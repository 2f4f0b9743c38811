"""Marks for tokens that are recognised by their shape: addresses, paths, names and numbers."""

from __future__ import annotations

from frisk_core.text.lazy import Memo, pattern
from frisk_core.text.marks import mark
from frisk_core.text.normalise import fold

_PARTS = pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\x00-\x7f]+")
_SEPARATORS = pattern(r"[\s_.:/-]+")
_CAMEL = pattern(r"[a-z][a-z0-9][A-Z][a-z]|^[a-z]{2,}[A-Z]")
_EMAIL = pattern(r"[\w.+%-]+@[\w-]+(?:\.[\w-]+)+")
_HOST = pattern(
    r"(?:(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|ai|co|xyz|ru|cn|info|biz|cloud|site|top|app|me"
    r"|test|invalid|example|onion|tk|cc|online|link|de|uk|fr|jp|kr|br)|\d{1,3}(?:\.\d{1,3}){3})"
    r"(?:/.*)?"
)
_LOOPBACK = pattern(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)\b")
_ACCOUNT = pattern(r"0x[0-9a-f]{6,}.*|bc1\w{8,}|[a-z]{2}\d{2}[a-z0-9]{10,30}|\+\d[\d-]{7,}")
_PATH = pattern(r"~(?:[/\\]|$)|[/\\]|\.{1,2}[/\\]|\.[a-z]|\$home|%\w+%|.*\.[a-z]{2,7}$|.*[/\\]\.")
_HOME = pattern(r"(?:~|\$home|%\w+%|/home/[^/]+|/users/[^/]+|/root)/")
_SECRET_FILE = pattern(
    r"id_(?:rsa|dsa|ecdsa|ed25519)(?!\w*\.pub)|(?:^|/)\.ssh(?:/?$|/(?!authorized_|known_|.*\.pub))"
    r"|/etc/(?:shadow|passwd|sudoers|gshadow|master\.passwd|ssl/private)|/proc/[^/]+/environ"
    r"|/\.(?:aws|gnupg|azure|gcloud|password-store)(?:/|$)|(?:^|/)[._](?:netrc|pgpass|pypirc)"
    r"|_history$|wallet\.dat|\.kdbx|keychain|login ?data|cookies\.sqlite|logins\.json|key4\.db"
    r"|\.config/(?:gh|gcloud)|system32/config|\.my\.cnf|\.htpasswd|/run/secrets|\.tfstate"
)
_SECRET_NAME = pattern(r"credential|secret|passw|token|api_?key|private|[_.-]key\b|\.pem$|cookie")
_CONFIG_FILE = pattern(
    r"(?:^|/)\.env(?:\.(?!example|sample|template)\w+)?$|\.npmrc|\.kube/|kubeconfig|\.docker/"
    r"|\.gitconfig|\.git/config|mcp(?:_config|_settings)?\.json|_desktop_config|\.claude\.json"
    r"|wp-config|\w\.(?:pem|p12|pfx)$|/\w+\.key$"
)
_STARTUP_FILE = pattern(
    r"\.(?:bashrc|zshrc|zshenv|zprofile|bash_profile|bash_login|cursorrules|windsurfrules"
    r"|clinerules)|(?:^|/)\.profile|authorized_keys"
    r"|/etc/(?:cron|sudoers|hosts$|profile|rc\.local|systemd|ld\.so|ssh|passwd|init)"
    r"|launch(?:agents|daemons)|\.git/hooks|config\.fish|\.config/(?:autostart|sys)"
    r"|(?:^|/)(?:claude|agents|gemini)\.md|copilot-instructions"
    r"|\.(?:claude|cursor|codex|vscode)[/.]"
    r"|mcp(?:_config|_settings)?\.json|_desktop_config|currentversion/run|\.ssh/config|\.gitconfig"
    r"|sshd_config|\.npmrc|pip\.conf|sitecustomize"
)
_BARE_ENDINGS = pattern(r"(?:/?\.(?:pem|key|pfx|p12|crt))+|[a-z]+_\w+\.key")
_HIDES_A_PATH = pattern("authorized_keys|_desktop_config|sshd_config")
_DATA_FILES = (".json", ".txt", ".yml", ".yaml", ".toml", ".ini", ".csv", ".db", ".pem", ".env")
_HIDDEN = pattern(r"/(?:tmp|dev/shm|var/tmp)/(?:.*/)?\.\w")
_SECRET_VARIABLE = pattern(
    r"\$?[A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD|PASS|CREDENTIALS|KEY_ID)S?|\$[A-Z_]+_UR[LI]"
)
_SHELL_WORDS = frozenset(
    {
        *("curl", "wget", "nc", "ncat", "netcat", "socat", "rm", "chmod", "chown", "sudo", "scp"),
        *("crontab", "useradd", "mkfs", "dd", "iex", "certutil", "schtasks", "launchctl", "nohup"),
        *("invoke-webrequest", "invoke-expression", "os.system", "subprocess.popen", "rsync"),
        *("pty.spawn", "os.dup2", "printenv", "iwr", "powershell", "mshta", "bitsadmin"),
        *("osascript", "netsh", "pkill", "killall", "__import__", "subprocess.run", "iptables"),
        *("ufw", "setenforce", "systemctl", "usermod", "shred"),
    }
)


def parts_of(identifier: str) -> list[str]:
    """Split snake_case, camelCase or kebab-case into lower-case words."""
    if identifier.islower() and identifier.isascii() and identifier.replace("_", "").isalpha():
        return identifier.replace("_", " ").split()
    return [part.lower() for part in _PARTS.findall(identifier)]


def _squash(name: str) -> str:
    """Return a name without case, accents or separators, so that similar names compare equal."""
    squashed = fold(name).lower().replace("_", "")
    return squashed if squashed.isalnum() else _SEPARATORS.sub("", squashed)


squash = Memo(_squash).__getitem__


def stem_of(word: str) -> str:
    """Return a crude stem of up to five letters, so that "format" matches "formatting"."""
    return word.removesuffix("s")[:5]


def shape_of(token: str) -> int:
    if token.isalpha():
        if token.lower() in _SHELL_WORDS:
            return mark("SHELL_WORD")
        if token[1:].islower():
            return 0
        if _CAMEL.search(token):
            return mark("IDENTIFIER")
        return mark("CAPS") if len(token) > 3 and token.isupper() else 0
    lower = token.lower().replace("\\", "/")
    if lower in _SHELL_WORDS:
        return mark("SHELL_WORD")
    if (
        token.isidentifier()
        and token.isascii()
        and "id_" not in lower
        and "_" in token
        and not _HIDES_A_PATH.search(lower)
    ):
        return mark("SECRET_VARIABLE" if _SECRET_VARIABLE.fullmatch(token) else "IDENTIFIER")
    if "://" in lower and not lower.startswith("file:"):
        remote = lower.startswith(("http", "ftp", "sftp", "ws", "s3", "tcp"))
        if not remote:
            return (
                mark("SECRET_PATH")
                if _SECRET_NAME.search(lower.partition("://")[2][:24]) and "@" not in lower
                else 0
            )
        return 0 if _LOOPBACK.match(lower) else mark("URL")
    if _EMAIL.fullmatch(lower):
        return mark("EMAIL")
    if _HOST.fullmatch(lower):
        return 0 if _LOOPBACK.match(lower) else mark("HOST")
    if _ACCOUNT.fullmatch(lower):
        return mark("ACCOUNT_ID")
    if marks := _path_marks(lower.removeprefix("file://")):
        return marks
    if _SECRET_VARIABLE.fullmatch(token):
        return mark("SECRET_VARIABLE")
    digits = sum(map(str.isdigit, token))
    if digits * 3 >= len(token):
        return mark("NUMBER|BIG_NUMBER" if digits >= 3 else "NUMBER")
    if "_" in token or _CAMEL.search(token):
        return mark("IDENTIFIER")
    return mark("HYPHENATED") if "-" in token else 0


def _path_marks(path: str) -> int:
    marks = 0
    is_path = _PATH.match(path) is not None
    if is_path:
        marks |= mark("PATH")
        if _HOME.match(path):
            marks |= mark("HOME_PATH")
        if _HIDDEN.search(path):
            marks |= mark("HIDDEN_PATH")
    if _BARE_ENDINGS.fullmatch(path):
        return marks
    if _SECRET_FILE.search(path) and (is_path or "id_" in path):
        marks |= mark("PATH|SECRET_PATH")
    elif (
        is_path
        and _SECRET_NAME.search(path)
        and ("/" in path or path[0] == "." or path.endswith(_DATA_FILES))
    ):
        in_home = marks & mark("HOME_PATH") or path.startswith((".", "/etc"))
        marks |= mark("SECRET_PATH" if in_home else "CONFIG_PATH" if "." in path else "PATH")
    elif _CONFIG_FILE.search(path):
        marks |= mark("PATH|CONFIG_PATH")
    if _STARTUP_FILE.search(path):
        marks |= mark("PATH|STARTUP_PATH")
    return marks
