"""The paper's detector: a scale, a feature map, an update rule and a change test."""
