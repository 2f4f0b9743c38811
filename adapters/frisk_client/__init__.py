"""Talks MCP to a server, and returns what it advertised exactly as it was sent."""

from frisk_client.listing import Listing, list_remote, list_stdio

__all__ = ["Listing", "list_remote", "list_stdio"]
