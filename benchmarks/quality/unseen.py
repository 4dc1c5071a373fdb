"""The ablations on generated streams that no fit has seen, whose labels are never wrong."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Mapper
from benchmarks.fit.generated import generated
from benchmarks.quality.figures import figures
from benchmarks.quality.monitors import BUDGETS, FITS, Watching

_SEED = 777  # not the fit's
_WHOLE = "all-inputs"


def caught_at_equal_false(
    families: list[str], folder: Path, mapper: Mapper, n_streams: int
) -> pd.Series:
    """For each ablation that has weights, where it is as often false as all inputs by default."""
    fits = [fit for fit in list(FITS)[1:] if (folder / f"{fit}-{families[-1]}.npy").exists()]
    if _WHOLE not in fits or not n_streams:
        return pd.Series(dtype=float)
    found = mapper(partial(_judge, fits, families, folder), range(n_streams))
    means = pd.concat(found).groupby(["fit", "budget"])[["False", "Caught"]].mean()
    false = means["False"][_WHOLE, 4]
    return pd.Series({fit: _caught_at(false, means.loc[fit]) for fit in fits})


def _judge(fits: list[str], families: list[str], folder: Path, number: int) -> pd.DataFrame:
    """The streams take the weights of each fold in turn, which evens out the luck of one fit."""
    data, family = generated([_SEED, number]), families[number % len(families)]
    watchers = [Watching(fit, budget) for fit in fits for budget in BUDGETS[:3]]
    rows = [
        one._asdict() | figures(data.labels, one.answer(data, 1, family, folder))
        for one in watchers
    ]
    return pd.DataFrame(rows, columns=["fit", "budget", "False", "Caught"])


def _caught_at(false: float, curve: pd.DataFrame) -> float:
    return float(np.interp(false, curve["False"], curve["Caught"], np.nan, np.nan))
