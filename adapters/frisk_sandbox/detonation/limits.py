"""The limits on staging a detonation."""

# A user's folder up to this size is copied, so that what a server writes survives its restart.
COPY_ENTRIES = 2_000
COPY_BYTES = 32 * 1024 * 1024
# The same for a project with install scripts, whose server needs what they leave.
PROJECT_COPY_ENTRIES = 100_000
PROJECT_COPY_BYTES = 1024 * 1024 * 1024

PACKAGE_JSON_BYTES = 4 * 1024 * 1024
# How long whatever an install script left in the background may go on.
BACKGROUND_SECONDS = 2.0
SCRIPTS_NAMED = 10

# How much later than the trace the decoy watch may notice the same read.
SAME_READ_SECONDS = 1.0
