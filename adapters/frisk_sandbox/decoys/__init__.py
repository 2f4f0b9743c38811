"""Worthless credentials, in files and variables, and the watch kept on them."""
