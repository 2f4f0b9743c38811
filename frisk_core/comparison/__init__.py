"""What an update changes, and whether that should stop it. `judge.compare` is the way in."""
