"""The one error of saving and loading."""


class StateError(ValueError):
    """A model that cannot be saved, or a file that cannot be loaded."""
