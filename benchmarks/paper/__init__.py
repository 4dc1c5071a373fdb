"""The paper's experiments, run through the public API."""
