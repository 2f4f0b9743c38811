"""How much of a stranger's project frisk will take in."""

ARCHIVE_BYTES = 500_000_000
UNPACKED_BYTES = 1_000_000_000
ENTRIES = 100_000
PATH_DEPTH = 64
PATH_CHARS = 1_000
# Source shrinks about fivefold. The ratio is held only against what unpacks to more than this.
RATIO = 200
RATIO_FREE_BYTES = 20_000_000
# A package.json, pyproject.toml or lock.
MANIFEST_BYTES = 50_000_000
