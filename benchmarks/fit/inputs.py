"""The network's inputs by name."""

from __future__ import annotations

from river_sonar.engine.score.network import input_places

# In the engine's order: the worst reading's views, and then SONARC's.
_VIEWS = (
    *("value", "jump", "short", "medium", "long", "lately", "slow", "rough", "quick_rough"),
    *("dwell", "floor", "ceiling", "still", "height", "sonarc", "lasting_sonarc"),
)


def places(*names: str, standing: str = "") -> tuple[int, ...]:
    """Of these views and other inputs, and of this standing of every view."""
    inputs = input_places()
    views = dict(zip(_VIEWS, inputs["own"] + inputs["joint"], strict=True))
    found = [view[standing] for view in views.values() if standing]
    for name in names:
        found += views[name].values() if name in views else [inputs[name]]
    return tuple(map(int, found))
