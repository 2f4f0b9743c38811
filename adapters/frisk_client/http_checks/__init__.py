"""Sends a server the requests that it should refuse, and records how it answers."""

from frisk_client.http_checks.addresses import Addresses
from frisk_client.http_checks.fetching import FetchTool
from frisk_client.http_checks.probes import SKIPPABLE, Checked, check_http

__all__ = ["SKIPPABLE", "Addresses", "Checked", "FetchTool", "check_http"]
