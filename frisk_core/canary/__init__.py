"""Find planted values in what a server sends, however it encoded them."""

from frisk_core.canary.search import CanaryMatch, CanarySearch, Matcher, find_canaries

__all__ = ["CanaryMatch", "CanarySearch", "Matcher", "find_canaries"]
