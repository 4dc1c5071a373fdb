"""Chance alarms that come in runs count towards `alpha`, and faults still alarm."""

import pickle

import numpy as np
import pytest
from scipy.signal import lfilter

from river_sonar import SONAR, SONARC, FalseAlarmFilter
from river_sonar.records import Fields
from river_sonar.schema import record
from tests.detectors.streams import alarms_by_row, default_monitor, dicts, noise
from tests.filters.test_alarm_rate import Echo

ROWS = np.arange(200_000)[:, None]


def wandering(memory, width=3, n_rows=ROWS.size, seed=0):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], noise(n_rows, width, seed), axis=0)


def modes(length=40, seed=1):
    rng = np.random.default_rng(seed)
    visits = rng.choice(4, 8000, p=[0.5, 0.3, 0.15, 0.05])
    mode = np.repeat(visits, rng.geometric(1 / length, len(visits)))[: ROWS.size]
    return rng.normal(0, 5, (4, 3))[mode] + noise(ROWS.size)


NORMAL = {
    "quick wander": lambda: wandering(0.9, 8),
    "wander": lambda: wandering(0.98),
    "slow wander": lambda: wandering(0.999, 1),
    "daily cycle": lambda: np.sin(ROWS * 2 * np.pi / 288) + 0.2 * wandering(0.9, 1),
    "daily peak": lambda: 40 * np.exp(-(((ROWS % 1440 - 700) / 30) ** 2)) + noise(ROWS.size),
    "job": lambda: 8 * (ROWS % 1000 >= 960) + noise(ROWS.size),
    "modes": modes,
}


@pytest.mark.parametrize("kind", [SONAR, SONARC])
@pytest.mark.parametrize("name", NORMAL)
def test_smooth_and_recurring_readings_alarm_at_about_alpha(name, kind):
    alarms = FalseAlarmFilter(kind(seed=1)).monitor_many(NORMAL[name]()).alarms
    assert alarms[80_000:].mean() < 0.015 and alarms.mean() > 0.007


def test_modes_that_outlast_the_patience_alarm_at_about_alpha():
    rates = [
        default_monitor().monitor_many(modes(1000, seed)).alarms[50_000:].mean()
        for seed in range(4)
    ]
    assert 0.007 < np.mean(rates) < 0.018


def at(*visits):
    """Noise around each level in turn, for so many rows."""
    levels = np.repeat([level for level, _ in visits], [n_rows for _, n_rows in visits])
    return noise(len(levels)) + levels[:, None] * [1, -1, 0]


def test_an_accepted_mode_is_known_after_the_detector_has_forgotten_it():
    rows = at((0, 3000), (15, 1000), (0, 20_000), (15, 500), (30, 500))
    monitor = default_monitor()
    monitor.learn_many(rows[:24_000])
    assert monitor.classify(monitor.score_one(dicts(rows[24_000:])[0]))
    twin = pickle.loads(pickle.dumps(monitor))
    alarms = monitor.monitor_many(rows[24_000:]).alarms
    assert alarms[:500].mean() < 0.04 and alarms[500:].all()
    assert alarms.tolist() == alarms_by_row(twin, dicts(rows[24_000:])).tolist()


@pytest.mark.parametrize(("absence", "level"), [(20_000, -15), (20_000, 25), (70_000, 15)])
def test_another_level_or_one_from_long_ago_is_a_fault(absence, level):
    rows = at((0, 3000), (15, 1000), (0, absence), (level, 500))
    assert default_monitor().monitor_many(rows).alarms[-500:].all()


def test_a_mild_fault_within_an_accepted_mode_is_no_return_to_it():
    rows = at((0, 3000), (15, 6000))
    rows[-300:] = rows[-300:] / 10 + [16.5, -16.5, 3]
    result = default_monitor().monitor_many(rows)
    assert result.alarms[-300:].all() and not result.restarts[-300:].any()


def test_so_do_another_librarys_scores():
    alarms = FalseAlarmFilter(Echo()).monitor_many(wandering(0.98, 1, 100_000)).alarms
    assert 0.005 < alarms[30_000:].mean() < 0.015


@pytest.mark.parametrize("memory", [0.0, 0.98])
def test_twenty_plain_faults_each_alarm_from_start_to_end(memory):
    rows, is_fault = wandering(memory, n_rows=70_000), np.arange(70_000) % 3000 >= 2800
    is_fault[:10_000] = False
    rows[is_fault, 0] += 12
    assert default_monitor().monitor_many(rows).alarms[is_fault].all()


def test_faults_that_are_rare_never_become_normal():
    rows, is_fault = noise(ROWS.size), ROWS.ravel() % 5000 >= 4980
    rows[is_fault, 0] += 12
    assert default_monitor().monitor_many(rows).alarms[is_fault].all()


def test_what_is_owed_is_the_same_row_by_row_and_after_a_restart():
    rows, monitor, alarms = wandering(0.98, n_rows=20_000), default_monitor(), []
    for part in np.split(rows, 100):
        monitor = pickle.loads(pickle.dumps(monitor))
        alarms += alarms_by_row(monitor, dicts(part)).tolist()
    assert alarms == default_monitor().monitor_many(rows).alarms.tolist()


def test_a_new_alpha_owes_nothing():
    monitor = FalseAlarmFilter(Echo())
    monitor.learn_many(noise(3000, 1))
    monitor.learn_many(noise(25_000, 1, seed=1) + 9 * (ROWS[:25_000] % 1000 < 100))
    monitor.learn_many(noise(4000, 1, seed=2))
    assert not monitor.classify(5.0)
    monitor.alpha = 0.02
    assert monitor.classify(5.0)


def test_the_step_of_a_subclass_that_was_pickled_in_format_2_opens():
    monitor = default_monitor()
    monitor.learn_many(noise(500))
    step, old = monitor._guard, record(monitor._guard)
    old |= old.pop("policy")
    for name in ("runs", "modes", "wander", "routines", "excused", "expected"):
        del old[name]
    for name in ("window", "waiting"):  # which were arrays
        kind, data = old["threshold"][name]
        old["threshold"][name] = np.frombuffer(data, kind)
    guard = pickle.loads(b"criver_sonar.engine.guard\nGuard\n.")(step.scorer, step.policy)
    guard.__setstate__(Fields(old, "filter"))
    assert pickle.loads(pickle.dumps(guard)).policy.threshold() == step.policy.threshold()


def early_rate(make_rows, stop=5000):
    alarms = [
        default_monitor(seed).monitor_many(make_rows(seed)[:stop]).alarms for seed in range(8)
    ]
    return np.mean(alarms)


@pytest.mark.parametrize(
    ("memory", "width"), [(0.98, 3), (0.99, 1), (0.995, 9), (0.999, 1), (0.999, 3)]
)
def test_a_wandering_reading_alarms_at_about_alpha_from_the_start(memory, width):
    assert 0.004 < early_rate(lambda seed: wandering(memory, width, 5000, seed)) < 0.018


SKEWED = {"with peaks": np.exp, "with dips": lambda rows: 100 - np.exp(rows)}


@pytest.mark.parametrize("skew", SKEWED)
@pytest.mark.parametrize(("memory", "width"), [(0.98, 1), (0.98, 3), (0.995, 1)])
def test_so_does_a_skewed_one(memory, width, skew):
    rate = early_rate(lambda seed: SKEWED[skew](wandering(memory, width, 8000, seed)), 8000)
    assert 0.004 < rate < 0.016


@pytest.mark.parametrize(("period", "spread"), [(1440, 0.1), (1440, 0.02), (5000, 0.005)])
def test_so_does_a_slow_cycle(period, spread):
    def cycle(seed):
        return np.sin(ROWS[:8000] * 2 * np.pi / period + seed) + spread * noise(8000, 2, seed)

    assert 0.002 < early_rate(cycle, 8000) < 0.015


def with_ramp(rows, rise, n_rows):
    """It ends 200 rows before the rows do."""
    return rows + np.clip((ROWS[: len(rows)] - len(rows) + 200) / n_rows + 1, 0, 1) * rise


@pytest.mark.parametrize("n_rows", [1, 50, 300])
@pytest.mark.parametrize("memory", [0.0, 0.9, 0.99])
def test_a_step_or_a_ramp_that_outruns_the_wandering_is_held(memory, n_rows):
    for seed in range(4):
        rows = with_ramp(wandering(memory, 3, 4000, seed), [14, 0, 0], n_rows)
        assert default_monitor().monitor_many(rows).alarms[-200:].all()


@pytest.mark.parametrize(("rise", "n_rows"), [(40, 1), (-10, 1), (100, 50)])
def test_so_is_one_on_a_skewed_reading(rise, n_rows):
    streams = [with_ramp(np.exp(wandering(0.99, 1, 4000, k)), rise, n_rows) for k in range(20)]
    assert np.mean([default_monitor().monitor_many(rows).alarms[-200:] for rows in streams]) > 0.9


def test_smooth_readings_that_slowly_part_are_not_wandering():
    rows = with_ramp(wandering(0.99, 1, 4000) + 0.05 * noise(4000, 2, seed=1), [1, 0], 200)
    assert default_monitor().monitor_many(rows).alarms[-200:].all()


def test_nor_is_a_noisy_reading_that_drifts_beside_a_smooth_one():
    rows = np.hstack([wandering(0.99, 1, 4000), noise(4000, 1, seed=1)])
    assert default_monitor().monitor_many(with_ramp(rows, [0, 9], 200)).alarms[-200:].all()


def test_a_step_shows_while_the_threshold_follows_a_wandering_reading():
    rows = wandering(0.995, 1, 20_000)
    result = default_monitor().monitor_many(rows)
    followed = np.flatnonzero((result.p_values < 0.002) & ~result.alarms)
    assert len(followed) > 100
    for row in followed[:: len(followed) // 5]:
        stepped = rows[: row + 50] + (ROWS[: row + 50] >= row) * 3 * np.sign(rows[row])
        assert default_monitor().monitor_many(stepped).alarms[row:].mean() > 0.9


def with_job(n_rows=12_000):
    is_job = ROWS[:n_rows, 0] % 1000 >= 950
    return noise(n_rows) + 9 * is_job[:, None] * [1, 1, 0], is_job


def test_a_job_by_the_clock_is_routine_from_its_fourth_run():
    rows, is_job = with_job()
    alarms = default_monitor().monitor_many(rows).alarms
    assert alarms[:3000][is_job[:3000]].all() and alarms[3000:].mean() < 0.016


def test_a_new_alpha_does_not_make_a_routine_job_alarm():
    (rows, is_job), monitor = with_job(), default_monitor()
    monitor.monitor_many(rows[:4975])
    monitor.alpha = 0.02
    assert is_job[4975] and not monitor.monitor_many(rows[4975:4976]).alarms[0]


def test_so_is_a_mode_that_has_come_at_any_time_since_the_start():
    rows = at(*[(0, 500), (12, 40), (0, 900), (12, 60), (0, 200), (12, 30)] * 6)
    assert default_monitor().monitor_many(rows).alarms[4000:].mean() < 0.02


@pytest.mark.parametrize(
    ("start", "stop", "push"),
    [(8400, 8450, [0, 0, 7]), (8400, 8450, [9, 9, 0]), (8970, 9000, [0, 0, 9])],
    ids=["a smaller fault", "the job out of its time", "a fault during the job"],
)
def test_a_routine_hides_no_fault(start, stop, push):
    rows, _ = with_job(9000)
    rows[start:stop] += push
    assert default_monitor().monitor_many(rows).alarms[start + 1 : stop].all()


def test_a_job_that_does_not_end_alarms():
    rows, _ = with_job(8300)
    rows[8000:] += [9, 9, 0]
    assert default_monitor().monitor_many(rows).alarms[8120:].all()


def test_a_routine_is_the_same_row_by_row_and_after_a_restart():
    (rows, _), monitor, alarms = with_job(7000), default_monitor(), []
    for part in np.array_split(rows, 260):
        monitor = pickle.loads(pickle.dumps(monitor))
        alarms += alarms_by_row(monitor, dicts(part)).tolist()
    assert alarms == default_monitor().monitor_many(rows).alarms.tolist()
