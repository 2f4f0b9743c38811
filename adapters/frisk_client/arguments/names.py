"""Split a field's or a tool's name into words."""

import re


def words(text: str) -> list[str]:
    """The words of a name or a short text, in lower case and without a plural's s."""
    found = re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+", text[:300])
    return [re.sub(r"(?<=\w[^s])s$", "", word.lower()) for word in found]
