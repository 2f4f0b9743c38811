"""Reads a project's source on syntax trees, and never runs it."""

from frisk_source.examine_files import Examined, examine
from frisk_source.extract_tools import extract_definitions

__all__ = ["Examined", "examine", "extract_definitions"]
