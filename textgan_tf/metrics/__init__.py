"""Scores for any samples, in NumPy alone."""
