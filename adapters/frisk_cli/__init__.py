"""The `frisk` command. Nothing in this package is a public Python API."""
