"""From scores to alarms: the threshold, and what is held out of learning."""

from . import schema as schema
