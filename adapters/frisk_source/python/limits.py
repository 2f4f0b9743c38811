"""The bounds that keep reading a Python file linear in its size."""

FILE_CHARACTERS = 3_000_000  # a syntax tree takes a hundred times its source's memory, or more
REPAIRS = 6  # lines left out, one by one, so that the rest of a file parses
TEXT = 16_384  # characters kept of a string that is assembled or decoded
PARTS = 32  # members of a container that are told apart
MARKS = 48  # origins remembered for one value
CALL_DEPTH = 10  # a deeper call is read later, without giving its result to the caller
EXACT_STEPS = (
    50_000  # expressions read, beyond one for every 4 characters, before texts are dropped
)
CONTEXTS = 24  # readings of one function after that
ROUNDS = 3  # passes over a file whose functions share state
DEFINITION_STEPS = 20_000  # expressions resolved for tools, beyond one for every 4 characters
DEFINITION_DEPTH = 40
DEFINITION_TEXT = 200_000
