"""Times each feature beside its yardstick: `python -m benchmarks --help`."""
