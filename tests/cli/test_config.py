"""`--config`, as far as it needs no server."""

from pathlib import Path

import pytest

from river_sonar.cli.arguments import build_parser
from river_sonar.cli.config import configured
from tests.cli.running import pump, save


def options(*words):
    parsed = vars(configured(build_parser().parse_args(words)))
    return {
        name: parsed[name]
        for name in parsed.keys() - {"config", "flags", "parsers", "keys_in_file"}
    }


def write(text):
    return "--config=" + save([text], "c.toml")


def test_a_file_says_what_flags_would(cli):
    config = write("""
        prometheus = "http://localhost:9090"
        key = ["job", "instance"]
        webhook = "http://localhost:1"
        step = "5m"
        listen = 9464
        budget = 2.5
        max_keys = 7
        drop-idle = true
        group = false
        peers = true
        from = 2025-03-14T09:00:00
        incidents = true  # of detect
        [readings.load]
        query = 'node_load1{a="b"}'
        least_change = 0.5
        log = true
        counter = false
    """)
    flags = """--prometheus http://localhost:9090 --key job --key instance --step 5m --listen 9464
        --webhook http://localhost:1 --budget 2.5 --max-keys 7 --drop-idle --no-group --peers
        --from 2025-03-14T09:00:00 --query load=node_load1{a="b"} --least-change load=0.5
        --log load"""
    assert options("backtest", config) == options("backtest", *flags.split())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_config_and_its_holidays_may_have_any_common_encoding(cli, encoding):
    Path("days.txt").write_text("2025-07-14 Fête\n", encoding)
    Path("c.toml").write_text('name = "Köln"\nholidays = "days.txt"', encoding)
    found = options("detect", "-", "--config=c.toml")
    assert (found["name"], found["holidays"]) == ("Köln", ("2025-07-14",))


def test_flags_win(cli):
    config = write("""
        budget = 2
        key = ["job"]
        no_group = true
        readings.a = {query = "x", direction = "up"}
        readings.b = {query = "y", direction = "up"}
    """)
    assert options("watch", config)["group"] is False
    flags = "--budget 3 --key host --group --query a=z --direction a=down"
    found = options("watch", config, *flags.split())
    assert (found["budget"], found["key"], found["group"]) == (3, ["host"], True)
    assert sorted(found["query"]) == ["a=z", "b=y"]
    assert dict(found["direction"]) == {"a": "down", "b": "up"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("budgett = 1", "no key 'budgett'. The nearest is 'budget'"),
        ("[reading.a]", "no key 'reading'. The nearest is 'readings'"),
        ("[readings.a]\nleast = 1", "'readings.a.least'. The nearest is 'least_change'"),
        ("[readings.a]\nbudget = 1", "goes above the first table"),
        ("[readings.a]\ndirection = 'upp'", "readings.a.direction: 'a=upp' is not"),
        ("[readings.a]\nlog = 'yes'", "readings.a.log must be true or false"),
        ("[readings.'a b']\nquery = 'up'", "readings.a b.query: "),
        ("readings = 3", "readings must be tables"),
        ("alpha = 5", "alpha: '5' is not between 0 and 1"),
        ("alpha = [0.1]", "alpha must be one"),
        ("format = 'json'", "The nearest is 'jsonl'"),
        ("mqtt_password = 'hush'", "Secrets stay out of the file"),
        ("config = 'c.toml'", "no key 'config'"),
        ("min_duration = '5m'", "The nearest is 'for'"),
        ("holidays = ['easter']", "holidays: 'easter' is not a date"),
        ("timezone = 'Berlin'", "c.toml: timezone: --timezone 'Berlin' is not valid"),
        (
            "readings.flow.limit = '0..'\nreadings.tmep.limit = '..90'",
            "c.toml: readings.tmep.limit: pump.csv has no reading 'tmep' for --limit. The nearest",
        ),
        ("readings.a.direction = 'dwon'", "The nearest is 'down'"),
        ("readings.a.limit = [10, 90]", 'readings.a.limit must be text, such as "..90"'),
        ("alpha = ", "is not TOML"),
    ],
)
def test_a_mistake_is_refused_by_name(cli, text, words):
    said = cli("detect", save(pump(20)), write(text), status=2).err
    assert "c.toml" in said and words in said and "hush" not in said


def test_what_is_taken_out_of_the_file_is_lifted_from_the_state(cli):
    lines = pump(1_200, fault=[*range(700, 720), *range(1_100, 1_120)])
    command = ["detect", "pump.csv", write("incidents = true\nstate = 's'")]
    plain = Path("c.toml").read_text()
    write(plain + "\nreadings.temp.direction = 'down'")
    save(lines[:1_000])
    assert not cli(*command).objects
    write(plain)
    save(lines)
    assert cli(*command).objects[0]["row"] in range(1_100, 1_105)


def test_a_column_can_be_removed_and_added_with_the_others_learning_kept(cli):
    lines = pump(1_500, fault=range(1_010, 1_030), level=lambda i: 5 + i % 7 / 9 + 90 * (i > 980))

    def events(n_rows, text):
        save(lines[:n_rows])
        found = cli("detect", "pump.csv", "--incidents", "--state=s", write(text)).objects
        return [(event["event"], event["features"][0]["name"]) for event in found]

    assert events(1_000, "") == [("opened", "level")]
    found = events(1_400, "readings.level.ignore = true")
    assert found == [("retired", "level"), ("opened", "temp"), ("recovered", "temp")]
    assert events(1_500, "readings.level.limit = '..50'") == [("opened", "level")]
