"""Release 0.1's change test took rows a few at a time. Today's has seen every row."""

from ...engine.sonar.model cimport Model


def catch_up(Model model not None, Py_ssize_t n_untested):
    """Show the change test the latest rows, which it had yet to see."""
    cdef Py_ssize_t i
    if not 0 <= n_untested <= model.recent.count * model.space.is_ready * (model.test is not None):
        raise ValueError("untested_rows must be among the recent rows")
    for i in range(model.recent.count - n_untested, model.recent.count):
        model.space.embed(model.recent.row(i))
        model.test.learn(model.space.features.at)
