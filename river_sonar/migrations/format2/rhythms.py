"""Format 2's profiles. Each was believed by a gain from 0 to 1, and is now trusted or not."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import FloatArray
from ...records import Record
from .blanks import blank

PROFILES = ("cycle", "day", "week")  # each learned what those before it left
_TRUSTED_GAIN = 0.5
_WIDE_BIN = 1.5
_JUDGED_CYCLES = 4


def trusted(rhythm: Record) -> dict[str, Record]:
    profiles = {name: rhythm[name] for name in PROFILES}
    return {name: old for name, old in profiles.items() if old and old["gain"] > _TRUSTED_GAIN}


def singles(halves: Any) -> FloatArray:
    """Format 2 kept scales as the upper half of a single's bits."""
    values: FloatArray = (halves.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    return values


def expectation(
    rhythm: Record, rows: FloatArray, walls: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The offset from the level at these moments, and how many times wider the range was then."""
    offsets, widenings = np.zeros(len(rows)), np.ones(len(rows))
    for name, old in trusted(rhythm).items():
        shape, moments = _shape(old), rows if name == "cycle" else np.nan_to_num(walls)
        places = (moments - old["start"]) / old["period"] % 1 * len(shape)
        bins = places.astype(int) % len(shape)
        rise, next_rise = shape - np.roll(shape, 1), np.roll(shape, -1) - shape
        slopes = (np.sign(rise) + np.sign(next_rise)) / 2 * np.minimum(abs(rise), abs(next_rise))
        offsets += shape[bins] + (places % 1 - 0.5) * slopes[bins]
        if old["spread"] > 0:
            spreads = singles(old["spreads"])[bins]
            widenings = np.maximum(widenings, spreads / (_WIDE_BIN * old["spread"]))
    return offsets, widenings


def wall_clock(rhythm: Record, time: float) -> float:
    """The wall clock at the last value learned, which came at about `time`.

    It was not stored, but the bin that each profile last visited was.
    """
    for old in filter(None, [rhythm["week"], rhythm["day"]]):
        period, width = old["period"], old["period"] / len(old["means"])
        middle = old["start"] + (old["bin"] + 0.5) * width
        ahead = (middle - time + period / 2) % period - period / 2
        if abs(ahead) > width / 2:
            time += ahead
    return time


def trusted_rhythm(old: Record) -> Record:
    """One that follows the trusted profiles, and looks for no other in a stand-in stream."""
    profiles = {name: _profile(profile, True, 1.0) for name, profile in trusted(old).items()}
    swing = sum(profile["swing"] for profile in profiles.values())
    fresh: Record = blank("reading")["baseline"]["rhythm"]
    return fresh | profiles | {"swing": swing, "gap": old["gap"], "search_at": 2**62}


def whole_rhythm(old: Record, learned: Record, n_values: int, scale: float) -> Record:
    """What `trusted_rhythm` became, with the old shapes, in a unit 1/`scale` times as large."""
    rhythm: Record = learned | {"swing": 0.0}
    kept = trusted(old)
    for place, name in enumerate(PROFILES):
        rhythm[name] = old[name] and _profile(old[name], name in kept, scale)
        if name in kept:
            rhythm["swing"] += rhythm[name]["swing"]
            if learned[name] and scale == 1:  # spreads are now measured apart from the height
                rhythm[name]["spreads"] = learned[name]["spreads"]
        elif old[name] and kept.keys() & set(PROFILES[place:]):  # it holds that one's shape too
            layout = ("period", "start", "n_bins", "origin")
            rhythm[name] = blank("profile") | {field: rhythm[name][field] for field in layout}
    if "day" in kept and "week" not in kept and (week := rhythm["week"]):
        # Until a week is trusted, its means now include the day.
        bins = np.flatnonzero(week["visits"])
        walls = week["start"] + (bins + 0.5) * week["period"] / week["n_bins"]
        week["means"][bins] += scale * expectation(old | {"cycle": None}, walls, walls)[0]

    history = old["history"]
    if not kept.keys() - {"cycle"}:  # the history is now kept without the rhythms of the clock
        samples = history["samples"].reshape(learned["history"]["samples"].shape)
        rhythm["last_value"] = scale * old["last_value"]
        rhythm["history"] = learned["history"] | {
            "n_rows": history["rows"],
            "origin": scale * history["origin"],
            "sums": scale * np.array(history["sums"]),
            "samples": (scale * samples).astype(np.float32),
        }
    gaps = np.zeros_like(learned["gaps"])
    first_gaps = old["first_gaps"][-len(gaps) :]
    gaps[: len(first_gaps)] = first_gaps
    return rhythm | {
        **{name: old[name] for name in ("gap", "last_time", "first_row", "last_row")},
        "gaps": gaps,
        "n_gaps": len(first_gaps),
        "n_values": n_values,
        "search_at": min(old["search_at"], rhythm["history"]["n_rows"] * 7 // 6),
    }


def _centre(old: Record) -> float:
    return float(old["total"] / max(1, old["n_known"]))


def _shape(old: Record) -> FloatArray:
    return np.where(old["visits"] > 0, old["gain"] * (old["means"] - _centre(old)), 0.0)


def _profile(old: Record, is_trusted: bool, scale: float) -> Record:
    fresh, n_bins = blank("profile"), len(old["means"])
    means = scale * (_shape(old) if is_trusted else old["means"])
    gain = old["gain"] if is_trusted else 1.0
    shape = gain * old["shape"] + (0.0 if is_trusted else _centre(old))
    spreads = (scale * singles(old["spreads"])).astype(np.float32).view(np.int32) >> 16
    arrays = {"means": means, "spreads": spreads, "visits": old["visits"]}
    for name, values in arrays.items():
        arrays[name] = fresh[name].copy()
        arrays[name][:n_bins] = values
    return fresh | {
        **arrays,
        "period": old["period"],
        "start": old["start"],
        "n_bins": n_bins,
        "visited": old["bin"],
        "is_trusted": int(is_trusted),
        "origin": scale * old["origin"],
        "swing": float(abs(means).mean()),
        "shape": scale * shape,
        "reading": scale * (shape if is_trusted else old["reading"]),
        "together": scale**2 * gain * old["together"],
        "alone": (scale * gain) ** 2 * old["alone"],
        "moved": scale**2 * old["moved"],
        "n_compared": min(old["n_compared"] * old["pace"], _JUDGED_CYCLES) * n_bins,
    }
