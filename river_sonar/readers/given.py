"""Matching the columns that the user named to those that the input has."""

import difflib
import itertools
from collections.abc import Collection
from dataclasses import replace

from .errors import InputError, excerpt
from .names import fold
from .options import ReadOptions
from .plan import Column, Plan


def match_names(
    options: ReadOptions, names: Collection[str], where: str, warnings: list[str] | None
) -> ReadOptions:
    """The options with each column spelt as in the input.

    Given `warnings`, a field that may yet appear draws a warning in place of an error.
    """

    def match(flag: str, wanted: str) -> str:
        found = [wanted] if wanted in names else [n for n in names if fold(n) == fold(wanted)]
        if found:
            return found[0]
        message = f"{where} has no column {excerpt(wanted)}"
        if warnings is not None and flag in ("--ignore", "--use", "--category"):
            warnings.append(f"{message} in its opening rows. {flag} applies if it appears later.")
            return wanted
        close = difflib.get_close_matches(wanted, names, 1)
        listed = ", ".join(map(excerpt, itertools.islice(names, 20))) + ", ..." * (len(names) > 20)
        hint = f" Did you mean {excerpt(close[0])}?" if close else ""
        raise InputError(f"{message} for {flag}.{hint} Its columns are {listed}.")

    time = options.time
    if time and time not in names:
        # A date and a clock column go by both their names, as the layout shows them.
        time = next(
            (n for n in names if time.removeprefix(f"{n} ").removesuffix(" AM/PM") in names), time
        )
    return replace(
        options,
        time=time and match("--time", time),
        label=options.label and match("--label", options.label),
        keys=[match("--key", key) for key in options.keys],
        ignore=[match("--ignore", column) for column in options.ignore],
        use=[match("--use", column) for column in options.use],
        categories=[match("--category", column) for column in options.categories],
    )


def set_categories(plan: Plan, options: ReadOptions, where: str, open_ended: bool) -> None:
    """Unlike other roles, these may change when a run resumes."""
    options = match_names(options, plan.columns, where, [] if open_ended else None)
    given_roles(options)
    plan.columns |= {name: Column("left out", "text") for name in plan.named("category")}
    plan.columns |= {name: Column("category") for name in options.categories}


def given_roles(options: ReadOptions) -> dict[str, Column]:
    claims = [
        ("--time", [options.time], Column("time")),
        ("--label", [options.label], Column("label")),
        ("--key", options.keys, Column("key")),
        ("--ignore", options.ignore, Column("left out", "named by --ignore")),
        ("--category", options.categories, Column("category")),
        ("--use", options.use, Column("reading")),
    ]
    flags: dict[str, str] = {}
    roles = {}
    for flag, names, column in claims:
        for name in filter(None, names):
            if flags.setdefault(name, flag) != flag:
                raise InputError(
                    f"Column {excerpt(name)} is named by both {flags[name]} and {flag}. Pass one."
                )
            if flag != "--use":
                roles[name] = replace(column)
    return roles
