"""What checking may cost. Work is counted and not timed, so that each run gives the same result."""

# JSON values in one schema, and in all of a server's schemas.
MAX_SCHEMA_VALUES = 20_000
MAX_ALL_VALUES = 300_000
MAX_SCHEMA_DEPTH = 80
# jsonschema compares every pair in a list that it can't sort.
MAX_COMPARED_PAIRS = 1_000_000
MAX_REFERENCES = 500

ANSWER_SECONDS = 10.0
# A server may ignore a request for something that it never declared.
UNDECLARED_SECONDS = 1.0
