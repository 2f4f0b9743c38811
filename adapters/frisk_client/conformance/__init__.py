"""Facts about a server's schemas, and about how it keeps to the protocol."""

from frisk_client.conformance.protocol import probe
from frisk_client.conformance.schemas import check_schemas

__all__ = ["check_schemas", "probe"]
