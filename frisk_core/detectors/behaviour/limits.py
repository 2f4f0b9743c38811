"""Bounds on the work of judging a detonation, and on the size of its report."""

# A piece of a decoy this long is as good a proof as the whole.
FRAGMENT_CHARS = 16
# What the long texts of a whole run add to a search's budget for decoding, in bytes.
DECODING_BYTES = 128 * 1024 * 1024
# A request up to this long is searched again, field by field, on a budget of its own.
SHORT_REQUEST_CHARS = 16 * 1024
# How far a request is taken apart into fields. All of it is still searched for secrets.
MAX_FIELDS = 2_000
MAX_FIELD_DEPTH = 16
# Of a field's name, which every field below it repeats. A longer key is read as a value.
MAX_FIELD_NAME_CHARS = 256
# How much of the answers is read for orders to the model.
MAX_ANSWER_CHARS = 64 * 1024
MAX_ANSWERS_CHARS = 2 * 1024 * 1024

MAX_FINDINGS_PER_RULE = 25
MAX_EVENTS = 2_000
MAX_EVENTS_PER_PHASE = 40
MAX_FLOWS = 2_000
MAX_PROFILE_ENTRIES = 1_000
