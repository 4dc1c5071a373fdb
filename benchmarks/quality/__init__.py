"""How well each detector finds labelled anomalies: `python -m benchmarks.quality`."""
