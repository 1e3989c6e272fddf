"""The three commands: train, generate and evaluate."""
