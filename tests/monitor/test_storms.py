"""One disturbance makes few pages, and what lasts is still told."""

from .streams import faulty, numbered, open_rows, pages, rows_of, run, table


def test_an_outage_that_spreads_pages_less_and_less_often(rng):
    X = rng.normal(size=(3600, 12))
    for column in range(12):
        X[3000 + 12 * column : 3400, column] += 40
    result = run(table(**numbered(X)))
    rows = rows_of(pages(result, 3000))
    assert rows[:2] == [3000, 3012]
    assert 3 <= len(rows) <= 6
    assert rows[-1] >= 3132  # the last reading to fail is not left out
    assert open_rows(result, len(X))[3000:3400].all()
    assert not open_rows(result, len(X))[3500:].any()


def test_a_blip_that_has_been_seen_before_joins_a_recent_incident(rng):
    blips = (2000, 3, 1, 30), (3100, 3, 1, 30)
    assert pages(run(faulty(rng, 3500, *blips)), 3100, 3103, "x1")
    assert not pages(run(faulty(rng, 3500, *blips, (3000, 500, 0, 30))), 3010)


def test_it_gets_a_page_of_its_own_if_it_lasts(rng):
    frame = faulty(rng, 3500, (2000, 3, 1, 30), (3000, 500, 0, 30), (3100, 60, 1, 30))
    assert pages(run(frame), 3100, 3115, "x1")


def test_a_blip_that_is_new_pages_during_an_incident(rng):
    assert pages(run(faulty(rng, 3500, (3000, 500, 0, 30), (3050, 1, 1, 30))), 3050, 3051, "x1")
