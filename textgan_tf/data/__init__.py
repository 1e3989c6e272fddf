"""From files to text to tokens to batches, with NumPy and no Keras."""

# Every tokenizer gives these three ids the same meaning. They have no spelling, so no text can be
# mistaken for one.
PAD, END, UNKNOWN = 0, 1, 2
SPECIALS = 3
