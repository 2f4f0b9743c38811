"""The limits of a batch."""

MAX_ID_CHARS = 300
MAX_JOBS = 256
# A saved listing's whole time. A live target has this much beyond the limits on its steps.
JUDGING_SECONDS = 120.0
# A worker may die for reasons of the machine's, so its target gets a second one.
ATTEMPTS = 2
# How long a worker has to clear up before it is killed.
GRACE_SECONDS = 3.0
# A worker on a cluster outlives a client that was killed by this long.
IDLE_SECONDS = 60.0
# Targets handed out ahead, for each one that can run.
AHEAD = 4
CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 120.0

# What a summary holds.
MAX_ROWS = 100
MAX_CHARTED_RULES = 12
MAX_RULES_IN_ROW = 4
MAX_REASON_CHARS = 300
