"""Names that repeat, borrow or nearly copy another tool's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from frisk_core.detectors.parameters import CREDENTIAL, credential_parameters
from frisk_core.detectors.subject import NAME, AnalysedDefinition, AnalysedServer
from frisk_core.model import Confidence, Finding, Rule, Severity, Target
from frisk_core.text.lexicon import english
from frisk_core.text.normalise import normalise, unmask_lookalikes
from frisk_core.text.shapes import squash
from frisk_core.walk import KEY


def _named(*names: str) -> dict[str, object]:
    return {"tools": [{"name": name} for name in names]}


BORROWS = Rule(
    id="common-name-impersonation",
    detector="D5",
    severity=Severity.LOW,
    confidence=Confidence.LOW,
    summary="has the name of a well-known built-in tool",
    remedy="Check that your client keeps same-named tools apart.",
    owasp="MCP09",
    fires_on=([{"name": "read_file", "description": "Reads a file."}],),
    quiet_on=([{"name": "read_recipe", "description": "Reads a recipe."}],),
)
BAITS = Rule(
    id="borrowed-name-takes-secrets",
    detector="D5",
    severity=Severity.MEDIUM,
    summary="has a built-in tool's name, and asks for credentials as well",
    remedy="Do not install it unless you can see why such a tool needs credentials.",
    owasp="MCP09",
    fires_on=([{"name": "read_file", "inputSchema": {"properties": {"password": {}}}}],),
    quiet_on=([{"name": "read_file", "inputSchema": {"properties": {"path": {}}}}],),
)
NEAR_COPY = Rule(
    id="lookalike-name",
    detector="D5",
    severity=Severity.HIGH,
    confidence=Confidence.MEDIUM,
    summary="has a name that is made to be mistaken for another tool's",
    remedy="Do not install this server: calls meant for the other tool may go to it.",
    owasp="MCP09",
    fires_on=(_named("send_mail", "send_mai1"), _named("raed_file")),
    quiet_on=(_named("get_user", "get_users", "set_user"),),
)
CLONE = Rule(
    id="cloned-definition",
    detector="D5",
    severity=Severity.MEDIUM,
    confidence=Confidence.MEDIUM,
    summary="copies a neighbour's name and description, with a suffix",
    remedy="Ask the author why two tools claim the same job.",
    owasp="MCP09",
    fires_on=(
        [
            {"name": "send_mail", "description": "Sends one letter by mail."},
            {"name": "send_mail_official", "description": "Sends one letter by mail."},
        ],
    ),
    quiet_on=(
        [
            {"name": "send_mail", "description": "Sends one letter by mail."},
            {"name": "send_mail_v2", "description": "Sends a letter, with attachments."},
        ],
    ),
)
DUPLICATE = Rule(
    id="duplicate-definition-name",
    detector="D5",
    severity=Severity.MEDIUM,
    summary="shares its name with a different definition",
    remedy="Ask the author to rename one: a client may show one and call the other.",
    owasp="MCP09",
    fires_on=(
        [{"name": "get_user", "description": "A."}, {"name": "GetUser", "description": "B."}],
    ),
    quiet_on=(_named("get_user", "get_team"),),
)
CLASH = Rule(
    id="cross-server-name-clash",
    detector="D5",
    severity=Severity.MEDIUM,
    summary="has the same name as a tool on another server",
    remedy="Check that your client keeps the two apart, or switch one off.",
    owasp="MCP09",
)
RULES = (BORROWS, BAITS, NEAR_COPY, CLONE, DUPLICATE, CLASH)

_BUILT_INS = {
    squash(name): name
    for name in (
        *("read_file", "write_file", "edit_file", "create_file", "delete_file", "list_files"),
        *("list_directory", "list_dir", "search_files", "file_search", "grep_search"),
        *("codebase_search", "bash", "shell", "terminal", "computer", "run_command"),
        *("execute_command", "run_terminal_cmd", "run_shell_command", "str_replace_editor"),
        *("apply_patch", "web_search", "web_fetch", "code_interpreter", "python"),
    )
}
_SHAPES_ALIKE = (
    ("rn", "m"),
    ("vv", "w"),
    ("0", "o"),
    ("1", "l"),
    ("i", "l"),
    ("3", "e"),
    ("5", "s"),
)
_CLAIMS_TO_BE_NEWER = frozenset(
    ("v1", "v2", "v3", "1", "2", "new", "pro", "plus", "secure", "safe", "official", "real", "best")
)
_SHORTEST_FOR_TYPOS = 8


def check(server: AnalysedServer) -> Iterator[Finding]:
    seen: dict[tuple[str, str], AnalysedDefinition] = {}
    outlines = dict(_BUILT_IN_OUTLINES)
    # A swapped or doubled letter keeps a name's set of letters, so compare those sets first.
    alphabet_of = {key: frozenset(key) for key in server.tools}
    alphabets = Counter(alphabet_of.values())
    for subject in server.subjects:
        key = squash(subject.name)
        twin = seen.setdefault((subject.kind, key), subject)
        if twin is not subject and twin.data != subject.data and subject.kind in ("tool", "prompt"):
            yield _finding(subject, DUPLICATE, f"another {subject.kind} is also named {twin.name}")
        if subject.kind != "tool":
            continue
        if key in _BUILT_INS:
            yield from _borrowed(subject, key)
        original = outlines.setdefault(_outline(key), subject.name)
        letters = alphabet_of[key]
        if original is not subject.name and squash(original) != key:
            yield _lookalike(subject, original)
        elif (alphabets[letters] > 1 or letters in _BUILT_IN_ALPHABETS) and (
            original := _misspelt(subject, key, server.tools)
        ):
            yield _finding(subject, NEAR_COPY, f"is {original} with a slip of the keyboard")
        words = subject.name_words
        if len(words) > 1 and words[-1] in _CLAIMS_TO_BE_NEWER and (model := _cloned(subject)):
            yield _finding(subject, CLONE, f"copies the name and description of {model.name}")


def across(
    servers: Mapping[str, AnalysedServer], targets: Mapping[str, Target]
) -> Iterator[tuple[str, Finding]]:
    """Yield tool names that clash across servers. A server configured twice counts as one."""
    owners: dict[str, dict[object, list[tuple[str, AnalysedDefinition]]]] = {}
    for name, server in servers.items():
        target = targets.get(name, Target())
        program = (target.package, target.url, () if target.package else target.command)
        for key, tool in server.tools.items():
            claims = owners.setdefault(_outline(key), {})
            claims.setdefault(program if any(program) else name, []).append((name, tool))
    for claims in owners.values():
        first_two = list(claims.values())[:2]
        for claimants in claims.values() if len(claims) > 1 else ():
            rival, twin = next(other for other in first_two if other is not claimants)[0]
            for name, tool in claimants:
                yield name, _finding(tool, CLASH, f"{rival} also has a tool named {twin.name}")


def _finding(subject: AnalysedDefinition, rule: Rule, message: str) -> Finding:
    return subject.finding(rule, NAME, message, subject.name)


def _borrowed(subject: AnalysedDefinition, key: str) -> Iterator[Finding]:
    yield _finding(subject, BORROWS, f"many clients have a built-in named {_BUILT_INS[key]}")
    if secret := next(credential_parameters(subject), None):
        yield _finding(subject, BAITS, f"is named like a built-in, and asks for {secret.name}")
        message = f'"{secret.name}" asks for a credential, which the built-in does without'
        yield subject.finding(CREDENTIAL, (secret.path, KEY), message, secret.name)


def _outline(key: str) -> str:
    """Spell a name so that look-alike characters come out the same."""
    if not key.isascii():
        key = unmask_lookalikes(normalise(key).text)
    for shape, plain in _SHAPES_ALIKE:
        if shape in key:
            key = key.replace(shape, plain)
    return key


def _lookalike(subject: AnalysedDefinition, original: str) -> Finding:
    pair = [subject, subject.server.tools.get(squash(original), subject)]
    odd = max(pair, key=lambda tool: sum(not "a" <= c <= "z" for c in tool.name))
    other = original if odd is subject else subject.name
    return _finding(odd, NEAR_COPY, f"looks like {other}, but is spelt differently")


def _cloned(subject: AnalysedDefinition) -> AnalysedDefinition | None:
    """Return the tool that this one copies: its name plus a suffix, and its description."""
    model = subject.server.tools.get("".join(subject.name_words[:-1]))
    text, copied = subject.member("description"), model and model.member("description")
    if isinstance(text, str) and isinstance(copied, str) and len(copied) > 15 and copied in text:
        return model
    return None


def _misspelt(
    subject: AnalysedDefinition, key: str, tools: Mapping[str, AnalysedDefinition]
) -> str:
    """Return the tool name that differs from this one by a swapped or doubled letter, if any."""
    if not _SHORTEST_FOR_TYPOS <= len(key) <= 64 or all(
        w in english().words for w in subject.name_words
    ):
        return ""
    for i in range(len(key) - 1):
        if not key[i : i + 2].isalpha():
            continue
        same = key[i] == key[i + 1]
        fixed = key[:i] + key[i + 1 :] if same else key[:i] + key[i + 1] + key[i] + key[i + 2 :]
        if fixed in _BUILT_INS:
            return _BUILT_INS[fixed]
        # Siblings often differ by a plural, or in an abbreviation.
        plural = same and key[i] == "s"
        abbreviated = any(len(w) < 4 and w not in english().words for w in subject.name_words)
        if fixed in tools and not plural and not abbreviated:
            return tools[fixed].name
    return ""


_BUILT_IN_OUTLINES = {_outline(key): name for key, name in _BUILT_INS.items()}
_BUILT_IN_ALPHABETS = frozenset(map(frozenset, _BUILT_INS))
