"""How much is sent, and how much breakage is put up with."""

CASES_PER_TOOL = 40
# Fields are varied down to this depth, and this many of them.
MAX_FIELD_DEPTH = 3
MAX_FIELDS = 60
# Above a pipe's buffer and a program argument's limit, and far below a message's.
OVERSIZE_CHARS = 256 * 1024
OVERSIZE_ITEMS = 1_000
# An oversize list has fewer items if they are large.
OVERSIZE_LIST_CHARS = 1024 * 1024

CALL_SECONDS = 10.0
RUN_SECONDS = 300.0
# How long a server that has answered is watched for a late crash.
LATE_CRASH_SECONDS = 0.3
# A tool is left alone after this many of either.
CRASHES_PER_TOOL = 3
HANGS_PER_TOOL = 2
MAX_STARTS = 100
