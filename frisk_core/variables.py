"""The variables that change which code a server runs, though its command stays the same."""

from __future__ import annotations

import re

from frisk_core.credentials import PLACEHOLDER

_ALWAYS_LOAD = (
    r"LD_(?:PRELOAD|AUDIT|LIBRARY_PATH)|DYLD_\w+|GCONV_PATH|OPENSSL_(?:CONF|MODULES|ENGINES)"
    r"|PYTHON(?:PATH|HOME|STARTUP|USERBASE|PYCACHEPREFIX|INSPECT)|NODE_(?:PATH|REPL_EXTERNAL_MODULE)"
    r"|BASH_ENV|BASH_FUNC_.*|ZDOTDIR|PERL5?(?:OPT|LIB)|RUBY(?:OPT|LIB)|PHPRC|PHP_INI_SCAN_DIR"
    r"|CLASSPATH|DOTNET_STARTUP_HOOKS|CORECLR_PROFILER\w*"
    r"|GIT_(?:SSH|SSH_COMMAND|EXEC_PATH|ASKPASS|CONFIG\w*)"
    r"|NPM_CONFIG_(?:SCRIPT_SHELL|CALL|PACKAGE|GIT|USERCONFIG|GLOBALCONFIG)"
    r"|UV_(?:CONFIG_FILE|ENV_FILE)|PIP_CONFIG_FILE"
)
# Each of these loads code only if its value matches. A value that frisk can't see may do so too.
_LOAD_IF = (
    (
        r"(?:NPM_CONFIG_)?NODE_OPTIONS|BUN_OPTIONS",
        r"(?<![\w-])(?:-r|--(?:require|import|preload|loader|inspect|env.file|openssl.config"
        r"|experimental.(?:loader|config.file)|snapshot.blob))(?![A-Za-z])",
    ),
    (r"_?JAVA_(?:TOOL_)?OPTIONS|JDK_JAVA_OPTIONS", r"agent|-cp|class-?path|-XX:(?:On|\w*File)|@"),
    (r"PYTHONWARNINGS", r"\w\.\w"),
    # A relative folder is in the project, so the project chooses what is found there.
    (
        r"PATH|HOME|XDG_(?:CONFIG|CACHE|DATA)_HOME|NPM_CONFIG_(?:PREFIX|CACHE)|UV_(?:CACHE|TOOL)_DIR",
        r"(?:^|(?<!\b[A-Za-z]):|;)(?:[\w.](?!:[/\\])|\$\{?(?:workspace|CLAUDE_P|PWD|cwd))",
    ),
    (r"UV_PYTHON", r"[/\\]"),
)
_CHOOSE_PACKAGES = (
    r"(?:NPM_CONFIG|PNPM_CONFIG|BUN_CONFIG|YARN|COREPACK_NPM)_.*REGISTRY(?:_SERVER)?"
    r"|(?:UV|PIP)_(?:\w*INDEX(?:_URL)?|FIND_LINKS|OVERRIDE|(?:BUILD_)?CONSTRAINT)"
    r"|UV_PYTHON_INSTALL_MIRROR|GOPROXY"
)
_INTERCEPT = (
    r"(?:NPM_CONFIG_|PIP_)?(?:HTTPS?_|ALL_)?PROXY|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED"
    r"|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NPM_CONFIG_(?:CA|CAFILE|STRICT_SSL)"
    r"|UV_INSECURE_HOST|PIP_(?:TRUSTED_HOST|CERT)"
)


def loads_code(name: str, value: str) -> bool:
    if _is(_ALWAYS_LOAD, name):
        return bool(value)
    patterns = [pattern for names, pattern in _LOAD_IF if _is(names, name)]
    is_unseen = PLACEHOLDER in value or (name.upper().endswith("OPTIONS") and "$" in value)
    return any(is_unseen or re.search(pattern, value) for pattern in patterns)


def chooses_packages(name: str, value: str) -> bool:
    """Say whether it sends a package runner to another registry."""
    return bool(value) and _is(_CHOOSE_PACKAGES, name)


def redirects_fetch(name: str, value: str) -> bool:
    """Say whether it lets another party answer a download: a registry, a proxy or a certificate."""
    return chooses_packages(name, value) or (bool(value) and _is(_INTERCEPT, name))


def _is(names: str, name: str) -> bool:
    # npm, and every program on Windows, ignores the case of a name.
    return re.fullmatch(names, name[:200].upper().replace("-", "_")) is not None
