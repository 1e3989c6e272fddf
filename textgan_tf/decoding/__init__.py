"""From codes to sentences: argmax, sampling, soft-argmax and roll-outs."""
