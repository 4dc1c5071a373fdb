"""What one reading is expected to be now, and within what range."""
