"""One run: rows from a source go through a fleet, and become events. It is not public."""
