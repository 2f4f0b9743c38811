"""Bounds on the work of judging a detonation, and on the size of its report."""

# A piece of a decoy's secret with this many characters counts as a leak of the secret.
FRAGMENT_CHARS = 16
# The most that long texts can add to a search's decoding budget over a whole run, in bytes.
DECODING_BYTES = 128 * 1024 * 1024
# A request up to this long is searched again, field by field, on a budget of its own.
SHORT_REQUEST_CHARS = 16 * 1024
# Limits on parsing a request into fields. The whole request is still searched for secrets.
MAX_FIELDS = 2_000
MAX_FIELD_DEPTH = 16
# Names are capped because every nested field repeats them. A longer key is read as a value.
MAX_FIELD_NAME_CHARS = 256
# How much text is checked for prompt injection: in each answer, and in all of them together.
MAX_ANSWER_CHARS = 64 * 1024
MAX_ANSWERS_CHARS = 2 * 1024 * 1024

MAX_FINDINGS_PER_RULE = 25
MAX_EVENTS = 2_000
MAX_EVENTS_PER_PHASE = 40
MAX_FLOWS = 2_000
MAX_PROFILE_ENTRIES = 1_000
