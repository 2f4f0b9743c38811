"""Judge a long list of targets, in memory that does not grow with it."""
