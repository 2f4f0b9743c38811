"""From a badge in an index to a launch entry, or to an installed copy."""
