"""Every limit on input. Each sits far above real servers; below them, work is linear."""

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
