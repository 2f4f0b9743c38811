"""Reads JavaScript and TypeScript: written, built, bundled or minified.

No pass visits every node. Text searches find the places that could matter, and the tree is read
outwards from those.
"""

from frisk_source.javascript.reading import facts, tools

__all__ = ["facts", "tools"]
