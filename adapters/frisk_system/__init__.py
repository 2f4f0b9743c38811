"""Helpers that the adapters share for files, git, installed programs and package runners."""
