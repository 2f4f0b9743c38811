"""Reads a project's source on syntax trees, and never runs it."""
