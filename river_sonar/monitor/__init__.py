"""A monitor for rows in time order, which pages on what is new and not on what is routine."""

from .monitor import Monitor

__all__ = ["Monitor"]
