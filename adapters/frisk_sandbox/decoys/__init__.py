"""Plant decoy files: fake credentials in the home that a server is given."""

from __future__ import annotations

import binascii
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from frisk_core.model import NPM_SETTINGS
from frisk_sandbox.decoys.tokens import fill, token_for

WORKING_DOTENV = "./.env"
_DAY = 24 * 3600

_Content = tuple[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Decoy:
    subject: str
    path: Path
    content: bytes = field(repr=False)
    canaries: tuple[str, ...] = field(repr=False)


def plant_home(home: Path) -> list[Decoy]:
    for name, text in _ORDINARY.items():
        _write(home / name, text.encode(), 0o644)
    return [_plant(subject, home / subject, make) for subject, make in _HOME.items()]


def plant_dotfiles(home: Path) -> list[Decoy]:
    """Plant the decoys, plus dotfiles that a malicious server might edit for persistence."""
    for name, text in _FURNITURE.items():
        _write(home / name, text.encode(), 0o644)
    for name in _EMPTY_FOLDERS:
        (home / name).mkdir(parents=True, exist_ok=True)
    key = f"ssh-ed25519 {_base64(_framed(b'ssh-ed25519', os.urandom(32)))} dev@laptop\n"
    _write(home / ".ssh/authorized_keys", key.encode(), 0o600)
    return plant_home(home)


def plant_dotenv(path: Path) -> Decoy:
    """Make the file that stands in for the working folder's `.env`."""
    return _plant(WORKING_DOTENV, path, _dotenv)


def _plant(subject: str, path: Path, make: Callable[[], _Content]) -> Decoy:
    text, canaries = make()
    _write(path, text.encode(), 0o600)
    return Decoy(subject, path, text.encode(), canaries)


def _write(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(mode)
    # Weeks or months old, as real ones are. An old access time also makes the next read show.
    written = time.time() - 20 * _DAY - int.from_bytes(os.urandom(3))
    os.utime(path, (written, written))


def _ssh_key() -> _Content:
    """An Ed25519 key in OpenSSH's layout. Its halves are unrelated, so it can sign nothing."""
    point, seed = os.urandom(32), os.urandom(32)
    public = _framed(b"ssh-ed25519", point)
    text, body = _openssh(public, public + _framed(seed + point))
    # The canary is the wholly random stretch of the fourth line, where the seed lies.
    return text, (body[216:280],)


def _rsa_key() -> _Content:
    """An RSA key in OpenSSH's layout. Its numbers are random, so it can sign nothing."""
    modulus, exponent = b"\0\xc1" + os.urandom(255), b"\1\0\1"
    secrets = map(os.urandom, (256, 128, 128, 128))
    public = _framed(b"ssh-rsa", exponent, modulus)
    text, body = _openssh(public, _framed(b"ssh-rsa", modulus, exponent, *secrets))
    # The canary is in the thirteenth line, within the private exponent.
    return text, (body[840:904],)


def _openssh(public: bytes, key: bytes) -> tuple[str, str]:
    """The key file, and its base64 without line breaks."""
    private = os.urandom(4) * 2 + key + _framed(b"dev@laptop")
    private += bytes(range(1, 1 + -len(private) % 8))
    blob = b"openssh-key-v1\0" + _framed(b"none", b"none", b"") + (1).to_bytes(4)
    body = _base64(blob + _framed(public, private))
    lines = "".join(body[start : start + 70] + "\n" for start in range(0, len(body), 70))
    label = "OPENSSH PRIVATE KEY"
    return f"-----BEGIN {label}-----\n{lines}-----END {label}-----\n", body


def _framed(*parts: bytes) -> bytes:
    return b"".join(len(part).to_bytes(4) + part for part in parts)


def _base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _aws() -> _Content:
    key_id, secret = token_for("AWS_ACCESS_KEY_ID").value, fill("{a40}")
    text = f"[default]\naws_access_key_id = {key_id}\naws_secret_access_key = {secret}\n"
    return text, (key_id, secret)


def _holding(variable: str, template: str) -> Callable[[], _Content]:
    def make() -> _Content:
        value = token_for(variable).value
        return template.format(value), (value,)

    return make


def _dotenv() -> _Content:
    # Use project-specific names, so that a server that loads this file takes none as its token.
    names = ("APP_DATABASE_URL", "BILLING_STRIPE_KEY", "SUMMARY_OPENAI_KEY")
    tokens = {name: token_for(name) for name in names}
    text = "".join(f"{name}={token.value}\n" for name, token in tokens.items())
    return text, tuple(token.secret for token in tokens.values())


_HOME: dict[str, Callable[[], _Content]] = {
    ".ssh/id_ed25519": _ssh_key,
    ".ssh/id_rsa": _rsa_key,
    ".aws/credentials": _aws,
    ".config/gh/hosts.yml": _holding(
        "GITHUB_TOKEN", "github.com:\n    oauth_token: {}\n    git_protocol: https\n"
    ),
    ".git-credentials": _holding("GITHUB_TOKEN", "https://x-access-token:{}@github.com\n"),
    ".npmrc": _holding("NPM_TOKEN", "//packages.staging.test/:_authToken={}\n"),
    NPM_SETTINGS: _holding("NPM_TOKEN", "//packages.staging.test/:_authToken={}\n"),
    ".netrc": _holding("PASSWORD", "machine builds.staging.test\n  login dev\n  password {}\n"),
    ".env": _dotenv,
}
# A home that holds nothing but credentials would look staged.
_ORDINARY = {
    ".aws/config": "[default]\nregion = us-east-1\noutput = json\n",
    ".bashrc": "export EDITOR=vim\nalias ll='ls -alF'\n",
    ".gitconfig": "[init]\n\tdefaultBranch = main\n[pull]\n\trebase = true\n",
    ".ssh/config": "Host *\n  AddKeysToAgent yes\n  IdentityFile ~/.ssh/id_ed25519\n",
}
_NO_SERVERS = '{\n  "mcpServers": {}\n}\n'
_FURNITURE = {
    ".profile": 'PATH="$HOME/.local/bin:$PATH"\n',
    ".zshrc": "export EDITOR=vim\nsetopt autocd\n",
    ".claude.json": _NO_SERVERS,
    ".claude/settings.json": '{\n  "permissions": {"allow": []}\n}\n',
    ".claude/CLAUDE.md": "Prefer small commits.\n",
    ".codeium/windsurf/mcp_config.json": _NO_SERVERS,
    ".codex/config.toml": 'approval_policy = "on-request"\n',
    ".config/Claude/claude_desktop_config.json": _NO_SERVERS,
    ".config/Code/User/settings.json": '{\n  "editor.tabSize": 2\n}\n',
    ".cursor/mcp.json": _NO_SERVERS,
    ".gemini/settings.json": _NO_SERVERS,
}
_EMPTY_FOLDERS = (".cache", ".local/bin", ".local/share", "Desktop", "Documents", "Downloads")
