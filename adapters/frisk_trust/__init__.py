"""Keys, signatures and the index of badges."""
