"""What a person has answered is kept quiet for a while, in plain sight."""

import json

import numpy as np
import pytest

from .streams import DAY, course, monitor_for, pages, rows_of, steps, table


def with_bursts(rng, n_rows, starts, step):
    level = np.full(n_rows, 30.0)
    level[np.add.outer(starts, np.arange(10))] = 80
    return table(step, cpu=rng.normal(level, 2))


def after_dismissing(frame, start, at, **options):
    monitor = monitor_for(frame, **options)
    (page,) = pages(monitor.monitor_many(frame[:at]), start, start + 10)
    monitor.dismiss(page.id)
    return monitor, page


@pytest.mark.parametrize(("step", "life"), [(600, 30 * DAY // 600), (None, 50_000)])
def test_a_mute_expires_unless_it_is_matched(rng, step, life):
    starts = 2000 + np.cumsum([0, life - 301, life - 707, life + 313])
    frame = with_bursts(rng, starts[-1] + 20, starts, step)
    # At the usual budget, noise would page once in so many rows, and that would be a match.
    monitor, page = after_dismissing(frame, 2000, 2100, budget=0.01)
    result = monitor.monitor_many(frame[2100 : starts[2] + life - 50])
    assert not any(pages(result, start, start + 20) for start in starts)
    assert page.id in [mute.id for mute in monitor.mutes]
    monitor.monitor_many(frame[starts[2] + life - 50 : starts[3]])
    assert page.id not in [mute.id for mute in monitor.mutes]
    assert pages(monitor.monitor_many(frame[starts[3] :]), starts[3], starts[3] + 5)


def test_a_mute_says_what_it_covers_and_until_when(rng):
    frame = with_bursts(rng, 2100, [2000], 60)
    monitor, page = after_dismissing(frame, 2000, 2100)
    (mute,) = monitor.mutes
    listed = json.loads(json.dumps(mute.to_dict(), allow_nan=False))
    assert (listed["id"], listed["reason"], listed["features"]) == (page.id, "dismissed", ["cpu"])
    assert listed["expires"] == frame.time[2099].timestamp() + 30 * DAY
    assert "cpu up" in listed["summary"]


def test_what_an_undone_mute_covered_pages_again_and_can_be_dismissed_again(rng):
    frame = with_bursts(rng, 7000, [2000, 3100, 6500], 60)
    monitor, page = after_dismissing(frame, 2000, 2100)
    monitor.undo(page.id)
    with pytest.raises(ValueError, match=page.id):
        monitor.undo(page.id)
    assert pages(monitor.monitor_many(frame[2100:3500]), 3100, 3105)
    monitor.dismiss(page.id)
    assert not pages(monitor.monitor_many(frame[3500:]), 6500, 6520)


@pytest.mark.parametrize("also_dismissed", [False, True])
def test_undo_takes_back_an_accept_long_after(rng, also_dismissed):
    frame = table(load=rng.normal(steps((100, 2000), (160, 4000), (100, 200)), 2))
    monitor = monitor_for(frame)
    page = pages(monitor.monitor_many(frame[:2050]), 2000)[-1]
    (ended,) = monitor.accept(page.id)
    assert (ended.event, ended.by) == ("accepted", "person")
    if also_dismissed:
        monitor.dismiss(page.id)
    monitor.monitor_many(frame[2050:5000])
    monitor.undo(page.id)
    result = monitor.monitor_many(frame[5000:])
    assert course(result) == ["opened", "recovered"]
    opened, recovered = result.events
    assert (opened.row < 5005, recovered.row > 6000) == (True, True)
    assert opened.features[0].low < 100 < opened.features[0].high < 120


def test_a_learned_pause_is_listed_and_can_be_undone(rng):
    frame = table(300, flow=rng.normal(120, 4, 12 * 288))
    frame = frame[frame.time.dt.hour < 16]
    monitor, shift = monitor_for(frame), 16 * 12
    assert not pages(monitor.monitor_many(frame[: 8 * shift - 9]), 5 * shift, kind="silent")
    (mute,) = monitor.mutes
    assert (mute.kind, mute.reason) == ("silent", "routine")
    monitor.undo(mute.id)
    silences = pages(monitor.monitor_many(frame[8 * shift - 9 :]), kind="silent")
    assert rows_of(silences)[:1] == [8 * shift]
