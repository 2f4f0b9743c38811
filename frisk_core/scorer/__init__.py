"""The learned scorer, which judges what a passage asks of the model.

`features` turns a sentence into tokens, `prefilter` sets most honest text aside, and `network`
scores the rest. The weights are read at first use.
"""
