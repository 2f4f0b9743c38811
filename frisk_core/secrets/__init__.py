"""Find and hide secrets: credentials by their shape, and planted values in any encoding."""
