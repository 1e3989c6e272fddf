"""Runs a recipe stage by stage, with logs and checkpoints."""
