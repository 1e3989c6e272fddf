"""A run on disk: its folder, its weights, and migrations from older formats."""
