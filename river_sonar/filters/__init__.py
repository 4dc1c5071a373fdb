"""The alarm policy: scores become alarms at a stated rate, and it decides what is learned."""
