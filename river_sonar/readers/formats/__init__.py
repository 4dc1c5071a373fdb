"""From bytes to blocks of cells: one module for each step of text, and one for Parquet."""
