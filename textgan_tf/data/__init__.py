"""From files to batches of token ids, with NumPy and no Keras."""

# Special tokens have ids but no spelling, so no text can be mistaken for one.
PAD, END, UNKNOWN = 0, 1, 2
SPECIALS = 3
