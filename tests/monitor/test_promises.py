"""The six promises that let a person trust the monitor's silence, each over many streams."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from .strategies import Plant, checked, delays, either_way, plain_sizes, plants
from .streams import answer, course, monitor_for, open_rows, pages, rows_of, run, steps, swell

SOON = 5  # rows
RECOVERY = 100  # rows after a repair, by which its incident has ended


def told(result, name, start, end=np.inf):
    """The events of these rows that name the reading."""
    return [
        event
        for event in result.events
        if start <= event.row < end and name in [feature.name for feature in event.features]
    ]


class TestAPlainFaultPages:
    @checked
    @given(plants(), delays, plain_sizes, st.sampled_from([4, 0.01]))
    def test_on_any_budget(self, plant, delay, size, budget):
        start = plant.settled + delay
        result = run(plant.with_fault(steps((0, start), (size, 20))), budget=budget)
        assert pages(result, start, start + SOON, "x0")

    @checked
    @given(plants(periods=[0]), st.integers(35, 300), either_way(30, 1000))
    def test_from_about_the_thirtieth_value(self, plant, start, size):
        result = run(plant.with_fault(steps((0, start), (size, 20))))
        assert pages(result, start, start + SOON, "x0")

    @checked
    @given(plants(periods=[0]), st.integers(35, 1500), either_way(100, 1000))
    def test_a_single_value_in_plain_noise(self, plant, start, size):
        result = run(plant.with_fault(steps((0, start), (size, 1), (0, 5))), budget=0.01)
        assert pages(result, start, start + 1, "x0")

    @checked
    @given(plants(periods=[96, 288]), st.integers(0, 6), st.sampled_from([60, 200]))
    def test_at_a_quiet_hour_though_busy_hours_vary_more(self, plant, day, size):
        start = plant.settled + (7 + day) * plant.period
        load = 1 + 30 * swell(start + 6, plant.period) ** 2
        X = plant.calm(len(load))
        X[:, 0] = np.random.default_rng(plant.seed).normal(20 * load, load)
        X[start:, 0] += size
        assert pages(run(plant.frame(X)), start, start + SOON, "x0")

    @checked
    @given(plants(widths=[2, 8, 20]), delays, plain_sizes)
    @example(Plant(seed=256, width=8), 251, 20)  # another has just paged for a spike
    def test_beside_wild_readings(self, plant, delay, size):
        start = plant.settled + delay
        X = plant.calm(start + 20)
        X[:, 1::2] = np.exp(2 * np.random.default_rng(plant.seed).normal(size=X[:, 1::2].shape))
        X[start:, 0] += size
        assert told(run(plant.frame(X)), "x0", start, start + SOON)

    @checked
    @given(plants(), st.integers(1, 3), either_way(30, 1e6), st.integers(1, 80), plain_sizes)
    def test_after_larger_faults_of_its_own(self, plant, n_earlier, earlier, length, size):
        before = [[(earlier, length), (0, gap)] for gap in (700, 1900, 300)[-n_earlier:]]
        fault = steps((0, plant.settled), *sum(before, []), (size, 20))
        start = len(fault) - 20
        assert pages(run(plant.with_fault(fault)), start, start + SOON, "x0")

    @checked
    @given(plants(widths=[2, 3, 20]), st.integers(16, 900), either_way(6, 30, 1e4), plain_sizes)
    @example(Plant(width=2), 16, 30, 50)
    def test_while_another_reading_is_wrong(self, plant, later, other, size):
        start = plant.settled + later
        X = plant.calm(start + 100)
        X[plant.settled :, 1] += other
        X[start:, 0] += size
        assert pages(told(run(plant.frame(X)), "x0", start, start + SOON))

    @checked
    @given(plants(widths=[2, 3, 20]), st.integers(1, 9), plain_sizes)
    def test_that_joined_a_page_and_outlasts_what_it_named(self, plant, later, size):
        X = plant.calm(plant.settled + 200)
        X[plant.settled : plant.settled + 20, 1] += 40
        X[plant.settled + later :, 0] += size
        assert open_rows(run(plant.frame(X)), len(X), "x0")[-RECOVERY:].all()


class TestRecoveredMeansBack:
    @checked
    @given(plants(), plain_sizes, st.integers(5, 3000), st.sampled_from([0, 0.01, -0.003]))
    @example(Plant(seed=330, width=3, unit=0.03), -1000, 330, -0.003)
    @example(
        Plant(seed=40, width=20, unit=1e7, is_timed=False, period=96, swing=20), 50, 1531, -0.003
    )
    def test_by_the_rhythm_and_the_earlier_trend(self, plant, size, length, trend):
        start = 2 * plant.settled
        fault = steps((0, start), (size, length), (0, RECOVERY))
        result = run(plant.with_fault(fault + trend * np.arange(len(fault))))
        assert open_rows(result, len(fault), "x0")[start + SOON : start + length].all()
        assert course(told(result, "x0", start + length)) == ["recovered"]

    @checked
    @given(plants(), either_way(60, 1000), st.integers(20, 900), st.sampled_from([0.5, 0.2, -0.3]))
    def test_and_not_partly_back(self, plant, size, length, share):
        fault = steps((0, plant.settled), (size, length), (share * size, 1500))
        result = run(plant.with_fault(fault))
        assert "recovered" not in course(told(result, "x0", plant.settled + SOON))
        assert open_rows(result, len(fault), "x0")[plant.settled + SOON :].all()

    @checked
    @given(plants(), either_way(20, 100), st.integers(100, 4000))
    def test_and_not_learned_on_the_way_up(self, plant, size, climb):
        fault = np.concatenate([np.zeros(plant.settled), np.linspace(0, size, climb), [size] * 900])
        result = run(plant.with_fault(fault))
        found = told(result, "x0", plant.settled + climb * 6 // abs(size))
        assert "recovered" not in course(found)
        assert told(result, "x0", plant.settled)


class TestTimeAloneEndsOnlyAMildSettledChange:
    @checked
    @given(plants(), delays, plain_sizes, st.integers(700, 5000))
    def test_a_critical_one_waits_for_its_repair(self, plant, delay, size, length):
        start = plant.settled + delay
        fault = steps((0, start), (size, length), (0, 3 * RECOVERY))
        result = run(plant.with_fault(fault))
        assert open_rows(result, len(fault), "x0")[start + SOON : start + length].all()
        assert course(told(result, "x0", start + length)) == ["recovered"]

    @checked
    @given(plants(), either_way(1), st.sampled_from([0.002, 0.005, 0.02]))
    @example(Plant(seed=800, is_timed=False, period=96, swing=60), 1, 0.005)  # swings are no modes
    @example(Plant(seed=575, width=20, unit=0.03, offset=200, period=288, swing=60), -1, 0.002)
    def test_one_that_still_moves_stays_open(self, plant, way, pace):
        fault = way * np.concatenate([np.zeros(plant.settled), 8 + pace * np.arange(4000)])
        result = run(plant.with_fault(fault))
        first = pages(told(result, "x0", plant.settled))[0]
        assert open_rows(result, len(fault), "x0")[first.row :].all()

    @checked
    @given(plants(), delays, either_way(5, 6))
    @example(Plant(seed=256, width=2, unit=1e-06, offset=200.0, is_timed=False), 256, -6)
    @example(Plant(seed=266, unit=1e7, offset=-5000.0, is_timed=False, period=96), 691, -6)
    def test_a_mild_one_is_accepted(self, plant, delay, size):
        start = plant.settled + delay
        fault = steps((0, start), (size, 1500))
        noise = np.random.default_rng(plant.seed).normal(size=(len(fault), plant.width))
        assume(abs(noise[start : start + SOON, 0]).max() < 3)  # or the value that pages is not mild
        opened, ended = told(run(plant.with_fault(fault)), "x0", start)
        assert (opened.severity, ended.event, ended.by) == ("warning", "accepted", "time")
        assert ended.row >= opened.row + 600

    @checked
    @given(plants(), plain_sizes, st.integers(700, 3000))
    def test_the_reading_is_still_watched_for_the_other_way(self, plant, size, length):
        turn = plant.settled + length
        fault = steps((0, plant.settled), (size, length), (-2 * size, 20))
        assert pages(run(plant.with_fault(fault)), turn, turn + SOON, "x0")


class TestWorsePagesAgain:
    @checked
    @given(plants(), either_way(6, 20, 300), st.integers(15, 2000), st.sampled_from([5, 40]))
    @example(Plant(seed=61, is_timed=False, period=96), -6, 61, 5)
    def test_while_it_is_open(self, plant, size, wait, times):
        worse = plant.settled + wait
        result = run(plant.with_fault(steps((0, plant.settled), (size, wait), (times * size, 20))))
        assert [page.severity for page in pages(result, worse, worse + SOON, "x0")] == ["critical"]

    @checked
    @given(plants(), plain_sizes, st.integers(SOON, 300), st.integers(40, 2000))
    def test_after_a_person_accepted_it(self, plant, size, wait, later):
        start, further = plant.settled, plant.settled + wait + later
        frame = plant.with_fault(steps((0, start), (size, wait + later), (2 * size, 20)))
        result = answer("accept", frame, start, start + wait)
        assert not pages(result, end=min(further, start + wait + 300), name="x0")
        assert pages(result, further, further + SOON, "x0")

    @checked
    @given(plants(), plain_sizes, st.integers(SOON, 300), st.integers(15, 2000))
    def test_after_a_person_dismissed_it(self, plant, size, wait, later):
        start, further = plant.settled, plant.settled + wait + later
        frame = plant.with_fault(steps((0, start), (size, wait + later), (3 * size, 20)))
        assert pages(answer("dismiss", frame, start, start + wait), further, further + SOON, "x0")


class TestNothingIsMutedUnseen:
    @checked
    @given(plants(widths=[1, 2, 8]), plain_sizes, st.integers(1, 30), st.integers(120, 400))
    @example(Plant(seed=120, width=2, is_timed=False, period=96, swing=6), 50, 22, 120)
    @example(Plant(seed=239, is_timed=False, period=288, swing=60), 50, 16, 120)
    @example(Plant(seed=12, period=288), 20, 12, 120)  # which meet at one time of day
    @example(Plant(seed=128, is_timed=False, period=288, swing=6), 1000, 8, 128)
    def test_a_fault_that_keeps_coming_back_is_one_open_incident(self, plant, size, length, gap):
        gaps = np.random.default_rng(plant.seed).integers(gap // 2, 2 * gap, 25)
        starts = 2 * plant.settled + np.cumsum(gaps + length)
        fault = np.zeros(starts[-1] + length + SOON)
        fault[starts[:, None] + np.arange(length)] = size
        result = run(plant.with_fault(fault))
        is_open = open_rows(result, len(fault), "x0")
        assert starts[~is_open[starts + SOON - 1]].tolist() == []
        assert is_open[starts[12] :].all()
        assert len(pages(result, starts[12], name="x0")) <= 2

    @checked
    @given(plants(widths=[2, 3, 8]), either_way(30, 1000), st.integers(5, 60), st.booleans())
    @example(Plant(seed=330, width=2), 1000, 5, True)  # the second overlaps the first a day on
    @pytest.mark.parametrize("again", ["same", "further", "longer", "opposite", "elsewhere"])
    def test_a_dismissal_covers_only_its_like(self, again, plant, size, length, is_open):
        first, second = plant.settled, plant.settled + 1111
        X = plant.calm(second + 400)
        X[first : first + length, 0] += size
        column, times, rows = {
            "same": (0, 1, length),
            "further": (0, 2, length),
            "longer": (0, 1, 400),
            "opposite": (0, -1, length),
            "elsewhere": (1, 1, length),
        }[again]
        X[second : second + rows, column] += times * size
        result = answer("dismiss", plant.frame(X), first, first + (SOON if is_open else 300))
        found = rows_of(pages(result, second, second + rows, f"x{column}"))
        assert len(found) == (again != "same")
        assert all(row < second + (4 * length + 30 if again == "longer" else SOON) for row in found)

    @checked
    @given(plants(), plain_sizes, st.sampled_from(["accept", "dismiss"]), st.integers(0, 400))
    def test_an_answer_is_listed_and_can_be_taken_back(self, plant, size, verb, wait):
        frame = plant.with_fault(steps((0, plant.settled), (size, 40 + wait), (0, RECOVERY)))
        monitor, answered = monitor_for(frame), plant.settled + 20
        page = pages(monitor.monitor_many(frame[:answered]), plant.settled, name="x0")[-1]
        getattr(monitor, verb)(page.id)
        assert not pages(monitor.monitor_many(frame[answered : answered + wait]), name="x0")
        assert [mute.id for mute in monitor.mutes] == [page.id]
        monitor.undo(page.id)
        assert monitor.mutes == []
        result = monitor.monitor_many(frame[answered + wait :])
        assert course(told(result, "x0", 0)) == ["opened", "recovered"]
        assert pages(result, end=answered + wait + SOON, name="x0")


class TestAPageCanBeSeenOnItsChart:
    @checked
    @given(plants(), delays, plain_sizes)
    def test_it_names_the_reading_the_start_and_the_range(self, plant, delay, size):
        start = plant.settled + delay
        frame = plant.with_fault(steps((0, start), (size, 20)))
        result = monitor_for(frame).monitor_many(frame, expected=True)
        page = pages(result, start, name="x0")[0]
        (feature,) = page.features
        assert feature.value == frame.x0[page.row]
        assert [feature.low, feature.high] == pytest.approx(result.expected["x0"][page.row], abs=0)
        assert feature.value > feature.high if size > 0 else feature.value < feature.low
        assert feature.high - feature.low < 14 * plant.unit
        assert abs(page.row + 1 - page.wrong_rows - start) <= 2
        if plant.is_timed:
            assert abs(page.since - frame.time[start].timestamp()) <= 2 * plant.step

    @checked
    @given(plants(), st.sampled_from(["shift", "rough", "smooth", "climb"]), st.integers(1, 4))
    def test_it_says_what_is_wrong_when_the_value_is_in_range(self, plant, shape, size):
        noise = np.random.default_rng(plant.seed).normal(size=(plant.settled + 800, plant.width))
        fault = {
            "shift": size,
            "rough": size / 2 * noise[-800:, 0],
            "smooth": -0.99 * noise[-800:, 0],
            "climb": np.linspace(0, 4 * size, 800),
        }[shape]
        frame = plant.with_fault(np.concatenate([np.zeros(plant.settled), np.zeros(800) + fault]))
        for page in pages(run(frame, budget=25)):
            assert page.features and page.wrong_rows >= 1
            assert page.since <= page.time if plant.is_timed else page.since is None
            for feature in page.features:
                assert feature.name in page.summary
                assert feature.note or not feature.low <= feature.value <= feature.high
