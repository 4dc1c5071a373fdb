"""Noticing an export that stacks several sensors or devices in one column of values."""

from collections.abc import Mapping, Sequence

from .errors import excerpt
from .names import name_words, words
from .plan import Plan

_SENSOR_WORDS = words(
    "sensor tag metric field variable parameter channel signal measurement name kind type topic"
)
_DEVICE_WORDS = words("device machine host station node asset unit pump meter id")
_VALUE_WORDS = words("value val reading measurement result")


def mixed_sensors(plan: Plan, sample: Mapping[str, Sequence[str]]) -> list[str]:
    """A warning if a column of names seems to say which sensor or device each row is from."""
    readings = plan.named("reading")
    one_value = len(readings) == 1 and _VALUE_WORDS.intersection(name_words(readings[0]))
    times = list(zip(*(sample[name] for name in plan.time + plan.keys), strict=True))
    times_repeat = bool(plan.time) and len(set(times)) <= 0.6 * len(times)
    suspects = []
    for name, column in plan.columns.items():
        if column.role != "left out" or not column.why.startswith(("text", "looks like an id")):
            continue
        cells, parts = sample[name], set(name_words(name))
        count = len(set(cells) - {""})
        tells_apart = times_repeat and len(set(zip(times, cells, strict=True))) == len(cells)
        names_sensors = bool(one_value and parts & _SENSOR_WORDS and not plan.keys)
        names_devices = bool(parts and parts <= _DEVICE_WORDS | _SENSOR_WORDS and not plan.keys)
        repeats = 1 < count <= len(cells) / 2
        # An export sorted by sensor opens with one name only.
        if (repeats and (tells_apart or names_devices)) or (names_sensors and count):
            suspects.append((repeats, names_sensors, name))
    if not suspects:
        return []
    name = max(suspects, key=lambda suspect: suspect[:2])[2]
    return [
        f"Column {excerpt(name)} seems to say which sensor or device each row is from, and one "
        f"model would mix them. Pass --key {excerpt(name)} for a model each, or export a column "
        "for each sensor."
    ]
