"""Rows from servers. They need the extra `live`, and none of them is public."""
