"""Parse untrusted TOML."""

from __future__ import annotations

import re
import tomllib
from typing import Any

from frisk_core.limits import MAX_DEPTH

_PART = r"""(?:[\w-]++|"(?>[^"\\\n]++|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = rf"(?m)(?:^|[\[{{,])[ \t]*+(?:{_PART}[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}"


def load_toml(text: str) -> dict[str, Any]:
    """Parse TOML, but reject very long dotted keys, on which `tomllib` uses quadratic memory."""
    if re.search(_LONG_KEY, text):
        raise RecursionError(f"a key is nested more than {MAX_DEPTH} levels deep")
    return tomllib.loads(text)
