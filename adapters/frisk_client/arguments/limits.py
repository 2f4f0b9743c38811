"""What one set of arguments may cost. Each limit sits far above real schemas."""

ATTEMPTS = 8
# For one attempt. Past half of the values, or past the optional depth, only required ones are made.
MAX_VALUES = 2_000
MAX_OPTIONAL_DEPTH = 4
MAX_DEPTH = 40
MAX_MERGES = 10_000
MAX_ITEMS = 200
MAX_STRING_CHARS = 4_096
MAX_TOTAL_CHARS = 256 * 1024
# For all attempts together.
MAX_CHECKED_KEYWORDS = 50_000
MAX_PATTERNS = 200
# A pattern's length, and its size once its repeats are written out.
MAX_PATTERN_SIZE = 10_000
PATTERN_SECONDS = 0.25
# Behind the counts, as a schema also chooses how much each step costs.
CPU_SECONDS = 2.0
