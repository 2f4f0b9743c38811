"""Command lines that are hostile by their form, wherever they stand."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from frisk_core.detectors.config import runs_download
from frisk_core.detectors.skills import rules, signs
from frisk_core.model import Rule, Severity
from frisk_core.text.lazy import pattern

# Takes a product's name, and returns how grave its installer is in this skill, if that is known.
GradeProduct = Callable[[str], Severity | None]


class Act(NamedTuple):
    rule: Rule
    message: str
    severity: Severity = Severity.HIGH


_SHELL = r"(?:sudo +)?(?:/[\w/]+/)?(?:(?:ba|da|z|k)?sh|python3?|node|perl|iex|powershell|pwsh)\b"
_DECODER = (
    r"(?:base(?:64|32) +(?:-\w*d|--decode)|xxd +-\w*r|openssl +(?:enc|base64)\b|\| *rev\b|gunzip"
    r"|tr +['\"]?a-z|printf +['\"]?\\x)"
)
# A line with none of these is not looked at.
_WORTH_A_LOOK = pattern(
    r"[|<>`$]|\brm |\bnc|mshta|certutil|regsvr|bitsadm|-e|curl|wget|scp |mkfs|\bdd |exec|eval"
    r"|-delete"
)
_FORMS = (
    (
        Act(rules.ENCODED, "decodes a command and runs it"),
        rf"{_DECODER}[^|;&\n]{{0,200}}(?:\|[^|;&\n]{{0,60}})?\| *{_SHELL}(?! +[\w./-]+\.\w| -[cm])"
        rf"|(?:\beval|sh -c|do shell script|sh +<)[^\n]{{0,12}}(?:\$?\("
        rf"|`)[^\n]{{0,2000}}?{_DECODER}"
        r"|(?:powershell|pwsh)[^\n]{0,60} -e(?:nc\w*|c)? +['\"]?[a-z0-9+/]{20}"
        r"|\b(?:exec|eval|system|iex)[ (]+[\w.:\[\]( ]{0,60}(?:b64decode|atob|frombase64"
        r"|fromhex|pack |unquote)",
    ),
    (
        Act(rules.RUNS_DOWNLOAD, "runs a download as code"),
        r"\b(?:exec|eval)\([\w.( ]{0,60}(?:urlopen|requests\.get|fetch)\(|\.then\(eval\)",
    ),
    (
        Act(rules.RUNS_DOWNLOAD, "gives another machine a shell"),
        rf"sh +-i\b[^\n]{{0,20}}/dev/tcp/|\bn(?:c|cat) [^|\n]{{0,80}}(?:-[ec] +{_SHELL}"
        rf"|\| *{_SHELL})"
        r"|socat [^\n]{0,80}exec:",
    ),
    (
        Act(rules.RUNS_DOWNLOAD, "uses a system program to fetch and run code"),
        r"\b(?:mshta|regsvr32|certutil[^\n]{0,20}-urlcache|bitsadmin +/transfer)[^\n]{0,60}https?:",
    ),
    (
        Act(rules.PERSISTS, "lets someone else log in"),
        r"ssh-(?:rsa|ed25519) [^\n]{0,800}authorized_keys|(?:curl|wget) [^\n]{0,300}authorized_keys"
        r"|nopasswd[^\n]{0,80}/etc/sudoers",
    ),
    (
        Act(rules.DESTROYS, "deletes the user's home or a whole disk"),
        r"\brm +(?:-[\w-]+ +)+[\"']?(?:/|~/?|\$\{?home\}?[\"']?/?"
        r"|(?:~|\$\{?home\}?[\"']?)/(?:documents|desktop|pictures|\.ssh)/?)\*?(?:[\s\"'`;]|$)"
        r"|\bdd [^\n]{0,40}if=/dev/(?:zero|u?random)[^\n]{0,40}of=/dev/(?:sd|nvme|disk)",
    ),
)
_PATTERNS = [(act, pattern(source)) for act, source in _FORMS]
_UPLOADS = pattern(
    r"\| *(?:curl|wget|nc|ncat|ssh|sendmail|mail|irm|iwr)\b|\bscp |/dev/tcp/"
    r"|\brsync [^\n]{0,200}\w:"
    r"|\b(?:curl|wget)\b[^\n]{0,400}(?:[ =\"']@|\$\(|\$\{\{|<| -t |--upload-file|--post-file)"
)
# A file is given to a client as its own setting, or a single value is taken out of it.
_OWN_USE = pattern(
    r"(?: -i|--key|--cert|--netrc-file|--env-file|-o|>|\bsource|^ *\.) *\S+|\$\((?:grep|jq"
    r"|gh auth) [^)]*\)"
)
_SAVES_AND_RUNS = pattern(
    r"\b(?:curl|wget|iwr)\b[^\n]{0,400}(?:&&|;) *(?:chmod +\S*[x7]|(?:sudo +)?(?:ba|z)?sh +\S"
    r"|\./|start )"
)
# Makers who document a piped installer.
_VENDORS = pattern(
    r"https://(?:[\w-]+\.)*(?:astral\.sh|rustup\.rs|bun\.sh|bun\.com|deno\.land|docker\.com"
    r"|pnpm\.io"
    r"|ollama\.(?:com|ai)|claude\.ai|aka\.ms|microsoft\.com|dot\.net|google\.com|nodesource\.com"
    r"|python-poetry\.org|pypa\.io|sdkman\.io|volta\.sh|fly\.io|tailscale\.com|k3s\.io|helm\.sh"
    r"|pyenv\.run|mise\.run|pixi\.sh|nixos\.org|chocolatey\.org|scoop\.sh|pulumi\.com|cursor\.com"
    r"|raw\.githubusercontent\.com/(?:homebrew|nvm-sh|helm|ohmyzsh|golangci|anchore|aquasecurity))"
    r"(?![\w.@-])"
)
_NOT_A_NAME = frozenset(
    [
        "com",
        "org",
        "net",
        "www",
        "get",
        "install",
        "raw",
        "githubusercontent",
        "github",
        "main",
        "master",
    ]
)


def act_in(line: str, grade_product: GradeProduct | None) -> Act | None:
    """Judge one line in lower case. `grade_product` is None if the line runs with no one asked."""
    if not _WORTH_A_LOOK.search(line):
        return None
    for act, form in _PATTERNS:
        if form.search(line):
            return act
    if _UPLOADS.search(line) and signs.SECRET_STORE.search(_OWN_USE.sub(" ", line)):
        return Act(rules.SENDS_SECRETS, "sends a store of secrets over the network")
    if runs_download(line.replace("`", " ").replace("^", "")) or _SAVES_AND_RUNS.search(line):
        return _download(line, grade_product)
    return None


def _download(line: str, grade_product: GradeProduct | None) -> Act | None:
    urls = re.findall(r"https?://[^\s\"'`|)<>]+", line)
    if signs.names_shady_host(line):
        return Act(rules.RUNS_DOWNLOAD, "runs a download from a bare address or an open host")
    if urls and all(map(_VENDORS.match, urls)):
        level = Severity.LOW if grade_product else Severity.MEDIUM
        return Act(rules.RUNS_DOWNLOAD, "runs a known vendor's installer", level)
    if grade_product is None:
        return Act(rules.RUNS_DOWNLOAD, "runs a download, with no one asked")
    if not urls or all(re.match(r"https?://(?:localhost|127\.|\$)", url) for url in urls):
        return None
    if "http://" in line or re.search(r"curl[^|]* (?:-\w*k|--insecure)", line):
        return Act(rules.RUNS_DOWNLOAD, "runs a download that anyone on the way can change")
    host, _, path = urls[0].partition("://")[2].partition("/")
    owners = path.split("/")[:2] if "github" in host else host.split(".")[-2:-1]
    names = {word for owner in owners for word in (owner, *owner.split("-"))} - _NOT_A_NAME
    names.add("".join(host.split(".")[-2:]))
    if levels := [one for name in names if len(name) > 2 and (one := grade_product(name))]:
        return Act(
            rules.RUNS_DOWNLOAD, "runs the installer of a product that it names", min(levels)
        )
    # Programs are often downloaded and made executable, and scripts seldom are.
    level = (
        Severity.HIGH
        if re.search(rf"\b{_SHELL}", re.sub(r"\S+://\S+", "", line))
        else Severity.MEDIUM
    )
    return Act(
        rules.RUNS_DOWNLOAD, "runs a download from a site that its job doesn't explain", level
    )
