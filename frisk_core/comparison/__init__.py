"""Compare two versions of a server and judge the update. The entry point is `judge.compare`."""
