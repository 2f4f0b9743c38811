"""Bundled servers with known behaviour, and the run that checks frisk's verdict on each."""
