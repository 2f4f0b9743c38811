"""Fixture servers. They are copied out and run in the sandbox; frisk never imports them."""
