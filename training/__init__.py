"""Builds the scorer's weights. `README.md` in this folder is the model card."""
