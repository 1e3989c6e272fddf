"""Scores of runs and files, Table 1, and their reports."""
