import re
import shlex

import pytest

from benchmarks.live.servers import free_port
from river_sonar.cli.arguments import build_parser
from tests.cli.running import pump, save
from tests.live.running import ROOT, WARM_ROWS, Pump


@pytest.mark.parametrize(
    "options, cause",
    [
        ("", "needs one source"),
        ("--prometheus http://{closed}", "at least one --query"),
        ("--mqtt mqtt://{closed} --topic a --backfill 1d", "--backfill applies only"),
        ("--prometheus {closed} --query up", "must be http://"),
        ("--prometheus http://{closed} --query up --step 5", "not a length of time"),
        ("--prometheus http://{closed} --query a=up --query a=x", "same name"),
        ("--prometheus http://{closed} --query up", "cannot be reached: .*refused"),
        ("--mqtt mqtt://{closed} --topic a", "cannot be reached: .*refused"),
        ("--prometheus http://{closed} --query a=up --direction b=up", "no reading 'b'"),
        ("--prometheus http://{closed} --query up --timezone Mars", "Mars"),
        ("--mqtt mqtt://{closed} --topic a/#/b", "no MQTT filter"),
        ("--mqtt mqtt://{closed} --topic a --ca-file none.pem", "No such file"),
        ("--mqtt mqtt://{closed} --topic a --listen 0.0.0.0:0", "needs a token"),
        ("--mqtt mqtt://{closed} --topic a --listen 0 --public-url http://a.test", "needs a token"),
    ],
)
def test_a_call_that_cannot_work_names_the_cause(cli, options, cause):
    options = options.format(closed=f"127.0.0.1:{free_port()}").split()
    assert re.search(cause, cli("watch", *options, status=2).err)


def test_a_state_keeps_its_keys_and_starts_before_its_broker(cli, start, broker):
    options = ["watch", "--mqtt", broker.start().url, "--topic", "plant/#", "--state", "s"]
    first = start(*options, "--key", "topic")
    first.says("Watching")
    assert "in use by another process" in cli(*options, status=2).err
    first.stop()
    assert "made with --key topic" in cli(*options, "--key", "id", status=2).err

    broker.stop()
    second = start(*options, "--listen", 0)
    second.says("cannot be reached")
    Pump(broker.start()).send(3)
    second.has_judged(3)
    assert second.metric("keys") == 1


def test_a_state_from_a_file_goes_on_live(cli, start, broker):
    lines = pump(WARM_ROWS)
    options = ["watch", "--mqtt", broker.start().url, "--topic", "plant/#", "--state"]
    cli("detect", save([line.partition(",")[2] for line in lines]), "--state", "untimed")
    assert "without times" in cli(*options, "untimed", status=2).err

    cli("detect", save(lines), "--state", "s")
    watching = start(*options, "s")
    watching.says("Watching")
    live = Pump(broker)
    live.n_rows = WARM_ROWS // 60
    live.send(10, temp=96)
    watching.raises_fault()
    watching.stop()
    assert not cli("detect", save(lines), "--state", "s").rows  # it still knows the file


def test_the_reference_has_every_option(cli):
    names = "watch.md", "servers.md", "command-line.md"
    pages = [(ROOT / "docs" / name).read_text("utf-8") for name in names]
    options = set(re.findall(r"--[a-z-]+", cli("watch", "--help").out)) - {"--help"}
    assert options and options <= set(re.findall(r"--[a-z-]+", "".join(pages)))


def test_the_guide_s_commands_are_valid():
    guide = (ROOT / "docs" / "monitoring.md").read_text("utf-8").replace("\\\n", "")
    commands = re.findall(r"river-sonar (watch +--.*)", guide)
    assert len(commands) == 3
    for command in commands:
        assert build_parser().parse_args(shlex.split(command)).state
