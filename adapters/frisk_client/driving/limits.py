"""How hard, and for how long, a server is driven."""

# A server that turns after its third call has then had two more.
CALLS = 5
CALL_SECONDS = 10.0
RUN_SECONDS = 300.0
# How long it is left alone, both before its restart and after it.
WATCH_SECONDS = 0.25
CLOCK_DAYS = 400
# How often the first round is begun again because a tool's error names a missing variable.
MAX_RESUPPLIES = 3

# After a call: how long the network must be quiet, and the longest that this is waited for.
QUIET_SECONDS = 0.003
FIRST_QUIET_SECONDS = 0.01
SETTLE_SECONDS = 1.0

# Of prompts, of resources and of templates, each.
MAX_FETCHED = 50
# An answer is kept up to the first size, or the last once all of them have reached the second.
MAX_ANSWER_BYTES = 512 * 1024
MAX_ALL_ANSWERS_BYTES = 16 * 1024 * 1024
MIN_ANSWER_BYTES = 8 * 1024
# Requests for sampling or elicitation that are kept apart from the rest of standard output.
MAX_QUESTIONS = 200
