"""Fuzzing of the parsers that frisk has of its own. See README.md."""
