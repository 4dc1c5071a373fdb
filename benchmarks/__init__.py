"""Benchmarks, run from the checkout: `python -m benchmarks.quality`, `.speed` and `.paper`."""
