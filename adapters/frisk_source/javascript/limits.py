"""Bounds on the work that one file can cause. Whatever they cut is reported."""

# A tree takes about 200 bytes for each punctuation mark, so a piece stays near 300 MB.
PIECE_MARKS = 1_500_000
# Some broken files take tree-sitter quadratic time, in steps that can't be counted, so this one
# bound is CPU time. It is about ten times what honest code needs.
PARSE_SECONDS = 1.0
PARSE_SECONDS_PER_BYTE = 10e-6
SMALLEST_FOLD = 64  # bytes between braces; folding less saves nothing
TREE_DEPTH = 2_000
FOLDING_DEPTH = 40  # nested expressions and names behind one constant
LONGEST_TEXT = 1_000_000
FLOW_STEPS = 10_000  # for one call
CALL_DEPTH = 6
FIELD_DEPTH = 6
MENTIONS = 2_000  # of one name, in the scope that declares it
# Steps for a whole piece: counted, not timed, so that a file always gives the same facts.
BASE_STEPS = 200_000
BYTES_PER_STEP = 4
SEARCHED_BYTES_PER_STEP = 4_000
SCHEMA_DEPTH = 12
SHORTEST_ENCODED_TEXT = 16
DETAIL = 2_000
OBFUSCATED_NAMES = 10
