"""What a detonated server did, in each format."""
