"""What a row costs, beside other streaming detectors: `python -m benchmarks.speed`."""
