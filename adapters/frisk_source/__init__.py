"""Reads a project's source on syntax trees, and never runs it."""

from frisk_source.examining import Examined, examine
from frisk_source.lifting import lift_definitions

__all__ = ["Examined", "examine", "lift_definitions"]
