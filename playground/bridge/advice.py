"""Says what to do on the page, where the core says nothing or speaks of the command line."""

from __future__ import annotations

import re

from frisk_core.model import NO_LOCK

_SAVE = (
    "run `frisk scan --no-lock --save tools.json COMMAND` in a terminal, and drop that file here"
)
_CONFIG = (
    "this looks like a client's config, which says how to reach servers but not what they offer. "
    f"For a server with a URL, use the Connect tab. For a local one, {_SAVE}"
)
LOCK_AS_LISTING = (
    "this is a lock, which records an approved list. Put it under Before in the Compare tab, "
    "and the list that the server offers now under After"
)
# How text that is not JSON starts, and what it then is.
_NOT_JSON = (
    (r"\Z", "the box is empty. Paste a tool list or a SKILL.md, or try an example"),
    (
        r"""["'<]?https?://\S++\s*+\Z""",
        "this is an address. To scan the server there, use the Connect tab. "
        "If it leads to a file, paste the file's text",
    ),
    (
        r"(?:npx|uvx|uv|bunx|pipx|node|deno|python3?|docker|podman) ",
        f"this is a command, and a page can't start a server. Instead, {_SAVE}",
    ),
    (
        r"(?>#[^\n]*+\s*+)*+"
        r"""(?:\[\[?[A-Za-z_][\w."' -]*+\]\]?[ \t]*+(?:[\r\n#]|\Z)|[\w.-]++ *+=|"""
        r"(?:mcp_?[sS]ervers|servers|extensions):)",
        _CONFIG,
    ),
    (
        r"#{1,6} ",
        "this looks like Markdown. To scan a SKILL.md, paste all of it, from its first --- line",
    ),
)
# Words of the core's, and what the page says in place of them and all that follows.
_REWORDINGS = {
    "the input holds no definitions: this is a client config": _CONFIG,
    "this is a client config": _CONFIG,
    NO_LOCK: "there is nothing to compare with; use the Compare tab for that",
    "there are no definitions to assess": "the server lists nothing, so there is nothing to judge",
    "Many list nothing until": "Many list nothing until they are set up, or are given a token",
    "restore it from version control": "use an unedited copy, or the list that it was made from",
    "move it aside and scan": "use the list that it was made from",
    "upgrade frisk": "use a newer frisk than this page's",
    "fix what the scan reports": "scan it in the Paste tab to see what is missing",
}


def for_other_text(text: str) -> str:
    """Return advice for text that is not JSON, or "" if it may be JSON with a mistake in it."""
    text = text.lstrip()
    if re.search(r"(?m)^(?:```|~~~)\w*+\s*+[{\[]", text):
        return ""
    return next((advice for start, advice in _NOT_JSON if re.match(start, text)), "")


def reworded(message: str) -> str:
    for words, instead in _REWORDINGS.items():
        if words in message:
            return message.partition(words)[0] + instead
    return message
