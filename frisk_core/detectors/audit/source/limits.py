"""How much of the source audit a report shows. What is left out is counted in it."""

MAX_NOTES_PER_RULE = 10
MAX_FINDINGS_PER_RULE = 200
MAX_NAMES_IN_NOTE = 8
