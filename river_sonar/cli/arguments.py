"""The commands, their options and their help. An option that was not given is None."""

import argparse
import re
from typing import Any, NoReturn

from ..incidents.machine import AUTO_ROWS
from ..monitor.options import DEFAULT_BUDGET
from ..run.settings import DEFAULT_ALPHA, DEFAULT_HORIZON, DEFAULT_MAX_KEYS, DEFAULT_SEED
from . import live_arguments, values

_EXAMPLES = """examples:
  river-sonar detect pump.csv --alarms-only
  river-sonar detect pumps.csv --key pump --incidents --report pumps.html
  tail -n +1 -F pump.csv | river-sonar detect - --incidents --state pump.state"""

_DETECT = """Learn what is normal from the rows as they come, and score each before it is
learned. Writes a header, then for each row: row, the time and key columns if
any, score, p_value, alarm, restart and reason."""

_EVALUATE = """Run as detect does, and compare the alarms and incidents with a column of
labels, which the model never sees."""

_DEMO = """Watch River's WaterFlow data with the default monitor, and print its pages. Then
compare SONARC with River's HalfSpaceTrees on the Shuttle data. Needs no network."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation would stop working as soon as a similar option was added.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **options)
        # Otherwise codes such as -9.9E+37 and -9999,0 would be taken for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See {self.prog} --help.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: Any, **unused: Any) -> None:
        from importlib.metadata import version

        print(parser.prog, version("river-sonar"))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="river-sonar",
        description="Find anomalies in a stream of readings, with false alarms at a rate you set.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(
        dest="command", required=True, title="commands", prog="river-sonar"
    )

    detect = commands.add_parser(
        "detect",
        help="raise alarms, with reasons, on a file or a pipe",
        usage="%(prog)s FILE [options]",
        description=_DETECT,
        epilog=_EXAMPLES,
    )
    _add_output(detect)
    _add_shared(detect, can_resume=True)

    evaluate = commands.add_parser(
        "evaluate",
        help="measure the alarms against a column of labels",
        usage="%(prog)s FILE --label COL [options]",
        description=_EVALUATE,
    )
    add = evaluate.add_argument_group("labels").add_argument
    add("--label", metavar="COL", required=True, help="0, false, normal or benign if normal")
    add(
        "--learn-on",
        choices=("all", "normal"),
        default="all",
        help="learn every row, as detect must (default), or only those not labelled anomalous",
    )
    add("--json", action="store_true", help="write the figures as one JSON object")
    _add_shared(evaluate, can_resume=False)

    live_arguments.add_commands(commands)
    for name in ("watch", "backtest"):
        _add_learning(commands.choices[name], can_resume=True)
    parsers = {name: commands.choices[name] for name in ("detect", "watch", "backtest")}
    for own in parsers.values():
        about = "a TOML file whose keys are the long options; flags win"
        own.add_argument("--config", metavar="FILE", help=about)
        own.set_defaults(parsers=parsers)
    commands.add_parser("demo", help="try the monitor on real data", description=_DEMO)
    return parser


def _add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--format", choices=("csv", "jsonl"), help="how to write the rows (default: csv)")
    add("--alarms-only", action="store_true", help="write only the rows that alarm")
    add(
        "--incidents",
        action="store_true",
        help="in place of the rows, write a JSON line when an incident opens or ends",
    )
    add("--report", metavar="FILE.html", help="at the end, also draw the run as one web page")
    add(
        "--state",
        metavar="FILE",
        help="go on from this file if it exists, and keep what is learned in it",
    )


def _add_shared(parser: argparse.ArgumentParser, can_resume: bool) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV, JSON Lines, a Zeek log, Parquet or gzip; - for a pipe"
    )
    _add_learning(parser, can_resume)
    _add_columns(parser)
    _add_dialect(parser)


def _add_learning(parser: argparse.ArgumentParser, can_resume: bool) -> None:
    add = parser.add_argument_group("alarms and learning").add_argument
    add(
        "--alpha",
        type=values.share,
        metavar="SHARE",
        help=f"the share of normal rows to alarm on (default: {DEFAULT_ALPHA})",
    )
    add(
        "--budget",
        type=values.budget,
        metavar="RATE",
        help="the most false pages to bear: a number for each 10,000 rows, or a rate such as "
        f"1/day (default: {DEFAULT_BUDGET:g})",
    )
    add(
        "--least-change",
        type=values.least_change,
        action="append",
        metavar="COL=SIZE",
        help="a smaller move of this reading neither alarms nor pages",
    )
    add(
        "--direction",
        type=values.direction,
        action="append",
        metavar="COL=up|down",
        help="a move of this reading the other way neither alarms nor pages",
    )
    add("--name", metavar="NAME", help="tells this monitor's incidents from another's")
    add(
        "--patience",
        type=values.patience,
        metavar="LENGTH",
        help="how long any incident lasts before it is the new normal: rows, time (30m, 2h, 1d) "
        f"or never (default: auto, which after {AUTO_ROWS} rows ends only a mild, settled change)",
    )
    add(
        "--learn-until",
        type=values.row_or_time,
        metavar="ROW|TIME",
        help="learn only the rows before this row or time (2025-03-14T09:00), then freeze",
    )
    if can_resume:
        add("--no-learn", action="store_true", help="score with the --state model, frozen")
    flag: dict[str, Any] = {"action": "store_true", "default": None}
    add(
        "--seed",
        type=values.whole_number,
        metavar="N",
        help=f"seeds the model's random choices (default: {DEFAULT_SEED}, so runs repeat)",
    )
    add(
        "--max-keys",
        type=values.positive_number,
        metavar="N",
        help=f"refuse more keys than this (default: {DEFAULT_MAX_KEYS})",
    )
    add("--drop-idle", **flag, help="at --max-keys, forget the longest idle key instead")
    if can_resume:
        add(
            "--group",
            action=argparse.BooleanOptionalAction,
            help="whether incidents of several keys that begin together become one (default: yes)",
        )
    add(
        "--peers",
        nargs="?",
        const=True,
        metavar="COL",
        help="the keys are alike, or those with one value of COL are: page when one leaves them",
    )
    if can_resume:
        add("--no-peers", dest="peers", action="store_const", const=False, help="lift --peers")
    _add_knowledge(parser, can_resume)


def _add_knowledge(parser: argparse.ArgumentParser, can_resume: bool) -> None:
    add = parser.add_argument_group("limits and plans").add_argument
    add(
        "--limit",
        type=values.limit,
        action="append",
        metavar="COL=LOW..HIGH",
        help="always page when this reading is past a limit: temp=..90, level=10..90",
    )
    add(
        "--horizon",
        type=values.horizon,
        metavar="LENGTH",
        help=f"page when a limit will be reached this soon, or never (default: {DEFAULT_HORIZON})",
    )
    add(
        "--for",
        dest="min_duration",
        type=values.rows_or_length,
        metavar="LENGTH",
        help="how long something must be wrong before it pages: rows, or time (10m)",
    )
    add(
        "--planned",
        metavar="COL",
        help="neither page nor learn while this column, MQTT field or query is not 0",
    )
    add(
        "--holidays",
        type=values.holidays,
        metavar="COUNTRY|FILE",
        help="days that may look like a Sunday: DE, US-CA, or a file with a date on each line",
    )
    for name, nothing in {"planned": "", "holidays": ()}.items() if can_resume else ():
        add(f"--no-{name}", dest=name, action="store_const", const=nothing, help=f"lift --{name}")


def _add_columns(parser: argparse.ArgumentParser) -> None:
    about = "Worked out from the first 100 rows. All but --time and --timezone can be repeated."
    add = parser.add_argument_group("columns", about).add_argument
    add("--time", metavar="COL", help="the column that holds the time")
    add("--timezone", metavar="ZONE", help="such as Europe/Berlin: the rows' wall clock")
    column: dict[str, Any] = {"action": "append", "metavar": "COL"}
    add("--key", **column, help="keep a model for each value of this column, such as a device")
    add("--ignore", **column, help="leave this column out")
    add("--use", **column, help="take this column as a reading, whatever it looks like")
    add("--category", **column, help="this column holds codes or text; a rare value is suspect")
    add("--log", **column, help="learn the logarithm of this heavy-tailed column")
    add("--counter", **column, help="watch the rate of this running total")
    add(
        "--missing",
        action="append",
        metavar="CODE",
        help="a code for no reading, such as -9999, or none",
    )


def _add_dialect(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where a file is ambiguous").add_argument
    add("--input-format", metavar="NAME", help="csv, tsv, jsonl, zeek or parquet")
    add("--delimiter", metavar="CHAR", help="one character, or the word tab or space")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--date-order", metavar="ORDER", help="dmy, mdy or ymd")
    add("--encoding", metavar="NAME", help="the text encoding, such as cp1251")
    add("--header-line", type=values.positive_number, metavar="N", help="the line with the names")
    add("--no-header", action="store_true", help="the first line is a row")
