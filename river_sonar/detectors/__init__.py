"""River estimators, and the one check that turns dicts and frames into vectors."""
