"""`watch` against real servers: a backfill, a flood of messages, and its memory."""
