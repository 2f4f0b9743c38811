"""The bounds of the HTTP checks."""

MAX_LISTING_PAGES = 100
# A free port on one address may be taken on another.
MAX_PORT_TRIES = 10
MAX_CALLBACK_BODY_BYTES = 1 << 16
CALLBACK_SECONDS = 5.0
LISTENER_POLL_SECONDS = 0.02
