"""Call each tool with seeded bad input, and record what came of each call."""

from frisk_client.fuzzing.fuzzer import fuzz

__all__ = ["fuzz"]
