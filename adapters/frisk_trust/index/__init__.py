"""The index of badges: a folder or git repository of signed files, which only grows."""

from frisk_trust.index.reading import Index, open_index
from frisk_trust.index.status import Entry, Status

__all__ = ["Entry", "Index", "Status", "open_index"]
