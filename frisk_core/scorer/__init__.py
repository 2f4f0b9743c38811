"""The learned scorer, which judges what a passage asks of the model.

`features` turns a sentence into tokens, `prefilter` filters out most honest text, and `network`
scores the rest. The weights are read at first use.
"""
