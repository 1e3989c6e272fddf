"""From latent codes to sentences: argmax, sampling, beams, soft-argmax and roll-outs."""
