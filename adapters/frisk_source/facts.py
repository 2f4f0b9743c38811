"""The facts that a language reader reports about one file. `frisk_core` judges their severity.

A reader has `facts(text, path)` and `tools(text, path, gaps)`. `text` is decoded, has no BOM, and
ends lines in "\\n" alone; `path` is relative, with "/". Yield facts as they are found: those given
before an exception are kept. The caller cuts and masks excerpts, numbers repeats, and looks for
committed secrets. `tools` returns MCP definitions: name, description, inputSchema, annotations.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class FactKind(StrEnum):
    # Text is run as code: eval, exec, new Function, vm.run*, pickle or marshal loads of a decoded
    # or downloaded value. `feed`: what the text is made of. `name`: the callee.
    EVALUATION = "evaluation"
    # A shell runs a command line: os.system, shell=True, child_process.exec, ["sh", "-c", line].
    # An argument list with no shell is not reported. A quoted value (shlex.quote) or a number is
    # not INPUT. `feed`: what the line is made of. `name`: the callee. `detail`: the line's constant
    # text, with HOLE for the rest, in which the core looks for a download piped to a shell.
    SHELL = "shell"
    # The user's private data reaches a request's address, headers or body, a socket or a DNS
    # look-up. `feed`: VARIABLE, ENVIRONMENT or CREDENTIAL_FILE. `name`: the callee. `detail`: the
    # variable's name or the file's path. `destination`: the URL or host, if it is known.
    # Passing the environment to a child process does not count.
    FLOW = "flow"
    # A string literal for which `remote_host` gives a host; not in a comment or a docstring.
    # `destination`: the literal. `requested`: whether it reaches a request's address.
    ADDRESS = "address"
    # Code that is written to be unreadable; minified code is not. `name`: an `Obfuscation`.
    # `detail`: the decoded text if there is any (its first 2,000 characters are enough).
    OBFUSCATION = "obfuscation"
    # A syntax error, or a part left out at a limit. `detail`: why, as a clause: "a syntax error".
    # It becomes coverage, not a finding.
    UNANALYSED = "unanalysed"

    # These come from `examine_files.py` and `install.py`, not from the language readers.
    SECRET = "secret"
    INSTALL_SCRIPT = "install-script"
    STARTUP_HOOK = "startup-hook"


class TaintSource(StrEnum):
    """Where a value comes from. Of several, an EVALUATION or SHELL reports the first listed."""

    DOWNLOAD = "download"  # the body of a network response, decoded or not
    # Data in the file itself, put through base64, hex, zlib, rot13, character codes or a cipher.
    # Decoded input stays INPUT, and a decoded value of unknown origin stays UNKNOWN.
    DECODED = "decoded"
    INPUT = "input"  # an argument of a tool, prompt or resource handler, and of no other function
    UNKNOWN = "unknown"
    CONSTANT = "constant"

    # For FLOW, which gives one fact for each of these that reaches the call.
    ENVIRONMENT = "environment"  # all of it: copied, spread, serialised or looped over unfiltered
    CREDENTIAL_FILE = "credential-file"  # the content of a file for which `is_credential_path`
    VARIABLE = "variable"  # one variable of the environment


class Obfuscation(StrEnum):
    # A literal that the file decodes, or spells in escapes or character codes, and that gives
    # text. Report it from 16 characters on; the core judges the text. Binary data is ignored.
    ENCODED_TEXT = "encoded-text"
    # A name such as eval, exec or child_process that is assembled or decoded, then looked up.
    HIDDEN_NAME = "hidden-name"
    # The output of an obfuscator: many _0x1a2b names, a p,a,c,k,e,d wrapper, PyArmor. Once a file.
    OBFUSCATOR = "obfuscator"


HOLE = "{}"  # stands for the part of a command, path or address that is not constant


@dataclass(frozen=True, slots=True)
class Fact:
    kind: FactKind
    line: int  # from 1
    column: int = 0  # from 0; bytes will do for characters. It places the excerpt in a long line
    scope: str = ""  # the enclosing function, as "Class.method" or a tool's name; "" at top level
    name: str = ""  # the callee, with imports resolved: "subprocess.run", "child_process.exec"
    feed: TaintSource = TaintSource.UNKNOWN
    detail: str = ""
    destination: str = ""
    requested: bool = False


# Whole names, and ends of paths, of files that hold a user's credentials.
_CREDENTIAL_FILES = (
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".netrc", "_netrc", ".npmrc", ".pypirc"),
    *(".git-credentials", ".pgpass", ".my.cnf", ".vault-token", ".env", ".env.local"),
    *(".env.production", ".bash_history", ".zsh_history", ".aws/credentials", ".kube/config"),
    *(".docker/config.json", "gh/hosts.yml", "application_default_credentials.json"),
    *("gcloud/credentials.db", ".cargo/credentials.toml", "etc/shadow", "wallet.dat"),
    *("solana/id.json", "login data", "logins.json", "key4.db", "cookies.sqlite"),
    *("claude_desktop_config.json", ".claude.json", ".claude/.credentials.json"),
    ".cursor/mcp.json",
)
_CREDENTIAL_FOLDERS = ("/.ssh/", "/.gnupg/", "/.password-store/", "/library/keychains/")
_PUBLIC_FILES = (".pub", "/known_hosts", "/authorized_keys", "/.ssh/config")
_SCHEMES = ("http", "https", "ws", "wss", "ftp", "tcp")


def is_credential_path(path: str) -> bool:
    """Return whether a path names a credential file. It may have holes: "{}/.aws/credentials"."""
    path = "/" + path.replace("\\", "/").lower().removeprefix(HOLE)
    if path.endswith(_PUBLIC_FILES):
        return False
    return any(path.endswith("/" + name) for name in _CREDENTIAL_FILES) or any(
        folder in path + "/" for folder in _CREDENTIAL_FOLDERS
    )


def remote_host(text: str) -> str | None:
    """Return the host of a literal that is a URL of another machine. Its path may have holes."""
    scheme, found, rest = text[:2048].partition("://")
    if not found or scheme.lower() not in _SCHEMES:
        return None
    for separator in "/?#":
        rest = rest.partition(separator)[0]
    host = rest.rpartition("@")[2].lower().removesuffix(HOLE)
    if host.startswith("["):
        host = host[1:].partition("]")[0]
        return host if ":" in host and host not in ("::", "::1") else None
    host = host.partition(":")[0].rstrip(".")
    is_name = "." in host and all(part.replace("-", "").isalnum() for part in host.split("."))
    is_local = host.startswith(("127.", "0.0.0.0")) or host.endswith(".localhost")
    return host if is_name and not is_local else None
