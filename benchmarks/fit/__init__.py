"""Fits the weights that `Monitor` ships with: `python -m benchmarks.fit`."""
