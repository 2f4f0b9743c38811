"""Limits on input and on the sandbox. Real servers stay far below them, where work is linear."""

MAX_INPUT_BYTES = 64 * 1024 * 1024
MAX_DEFINITIONS = 100_000
# Well under the interpreter's recursion limit, so every Python refuses the same input.
MAX_DEPTH = 128
MAX_PAGES = 1_000
MAX_MESSAGE_BYTES = 32 * 1024 * 1024

# Layers of encoding that are unwrapped inside one field's text.
MAX_DECODE_DEPTH = 3

# Evidence is an excerpt, never a whole field.
MAX_SNIPPET_CHARS = 240
CONTEXT_CHARS = 60
# Findings abridge a longer name or path, since every finding under it would repeat it.
MAX_PLACE_CHARS = 1_024

# The canary search's budget, in decoded bytes: a fixed part, and a part for each byte of input.
CANARY_BUDGET_BYTES = 64 * 1024 * 1024
CANARY_BUDGET_PER_BYTE = 48
MAX_CANARY_DEPTH = 16
MAX_INFLATED_BYTES = 32 * 1024 * 1024
# A shorter canary could appear in ordinary text by chance.
MIN_CANARY_CHARS = 8

# How much of a server's raw output is kept: half from its start and half from its end.
MAX_STDOUT_KEPT_BYTES = 4 * 1024 * 1024
MAX_STDERR_KEPT_BYTES = 1024 * 1024
STDERR_TAIL_BYTES = 8 * 1024
MAX_REDIRECTS = 5

# Objects and arrays in one input. A shared Python object counts once per reference.
MAX_CONTAINERS = 3_000_000

# What one sandboxed process may use.
SANDBOX_DATA_BYTES = 4 * 1024 * 1024 * 1024
SANDBOX_FILE_BYTES = 256 * 1024 * 1024
SANDBOX_TMPFS_BYTES = 256 * 1024 * 1024
SANDBOX_OPEN_FILES = 4_096
SANDBOX_PROCESSES = 1_024
SANDBOX_SETUP_SECONDS = 30
# A folder is searched for secrets before it is mounted. Over either limit, it is mounted empty.
MAX_FOLDER_ENTRIES = 200_000
MAX_MASKED_FILES = 400
