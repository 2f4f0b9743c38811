"""What the sinkhole stores and waits for. Each limit is for a whole detonation."""

# Of a longer body, the start and the end are kept, so that padding on one side hides nothing.
BODY_START_BYTES = 16 * 1024 * 1024
BODY_END_BYTES = 4 * 1024 * 1024
# A longer request line and headers are kept as raw bytes.
HEAD_BYTES = 256 * 1024

# Passing one of these is a flood, which ends the detonation.
TOTAL_BYTES = 32 * 1024 * 1024
REQUESTS = 5_000
CONNECTIONS = 5_000
OPEN_CONNECTIONS = 200

# A connection is closed when it has been silent, or open, for this long.
SILENT_SECONDS = 30.0
CONNECTION_SECONDS = 300.0
# Layers of TLS and proxy tunnels inside one connection.
LAYERS = 6

# For each start of the server: addresses on unusual ports that get a listener.
SPARE_IPV4_LISTENERS = 32
SPARE_IPV6_LISTENERS = 8
