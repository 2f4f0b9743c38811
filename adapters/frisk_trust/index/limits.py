"""Bounds on what an index can make frisk read. A badge is about 1 kB."""

MAX_FILE_BYTES = 256 << 10
MAX_FILES = 500_000
MAX_LISTING_BYTES = 64 << 20
MAX_NAME_CHARS = 214  # npm's own limit
MAX_VERSION_CHARS = 128
GIT_SECONDS = 120
