"""The loop that scores each row, then learns it."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from ..compat import last_step
from ..metrics import _is_anomalous
from .tally import ErrorReport, ErrorTally

Dataset = Iterable[tuple[dict[Any, Any], Any]]
LearnOn = Literal["all", "normal"]

ROWS_PER_BATCH = 4_096


def progressive_errors(dataset: Dataset, model: Any, learn_on: LearnOn = "all") -> ErrorReport:
    """Score each row and then learn it, and report the errors at the end.

    Memory is bounded however long the stream is. Scores may be of any scale.

    Parameters
    ----------
    dataset
        Pairs of a row and its label. A true label means anomalous. The model never sees a label.
    model
        A filter, a detector, or a pipeline that ends in either. It is trained in place. A detector
        makes no decisions, so its `type1` and `type2` are NaN.
    learn_on
        `"all"` learns every row, as a model must when there are no labels. `"normal"` is the clean
        protocol: an anomalous row is scored but not learned. It goes to the model's `skip_one`
        instead, if there is one, so that history features still see every row.

    Examples
    --------
    >>> import random
    >>> from river import anomaly
    >>> from river_sonar import evaluate

    >>> rng = random.Random(0)
    >>> labels = [i > 1000 and i % 50 == 0 for i in range(3000)]
    >>> rows = [({"x": rng.gauss(0.9 if y else 0.3, 0.03)}, y) for y in labels]
    >>> model = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=1), q=0.95)
    >>> report = evaluate.progressive_errors(rows, model, learn_on="normal")
    >>> report.n_rows, report.type2, report.roc_auc > 0.99
    (3000, 0.0, True)
    """
    check_protocol(learn_on)
    _check_model(model)
    reports = list(_run(dataset, model, learn_on, step=None))
    return reports[-1] if reports else ErrorTally().report()


def iter_progressive_errors(
    dataset: Dataset, model: Any, learn_on: LearnOn = "all", *, step: int = 100
) -> Iterator[ErrorReport]:
    """As `progressive_errors`, but yield the report so far every `step` rows, and at the end.

    Parameters
    ----------
    dataset
        Pairs of a row and its label. It may be endless.
    model
        A filter, a detector, or a pipeline that ends in either. It is trained in place.
    learn_on
        `"all"` or `"normal"`, as for `progressive_errors`.
    step
        Rows between reports. A report goes over all the ranks kept, so a small step is slow.

    Examples
    --------
    >>> from river import anomaly
    >>> from river_sonar import evaluate

    >>> rows = [({"x": i % 10 / 10}, i % 10 == 9) for i in range(250)]
    >>> reports = evaluate.iter_progressive_errors(rows, anomaly.HalfSpaceTrees(), step=100)
    >>> [(report.n_rows, report.n_anomalies) for report in reports]
    [(100, 10), (200, 20), (250, 25)]
    """
    check_protocol(learn_on)
    _check_model(model)
    if not isinstance(step, numbers.Integral) or step < 1:
        raise ValueError(f"step must be a whole number of rows, at least 1, got {step!r}.")
    return _run(dataset, model, learn_on, step)


def check_protocol(learn_on: str) -> None:
    if learn_on not in ("all", "normal"):
        raise ValueError(f"learn_on must be 'all' or 'normal', got {learn_on!r}.")


def _check_model(model: Any) -> None:
    last = last_step(model)
    if not (hasattr(last, "score_one") and hasattr(last, "learn_one")):
        raise TypeError(
            "model must be an anomaly detector, a filter, or a pipeline that ends in one, "
            f"got {type(last).__name__}."
        )
    if getattr(model, "_supervised", False):
        raise TypeError(
            f"model must learn from rows alone, but this {type(model).__name__} needs a target."
        )


def _run(dataset: Dataset, model: Any, learn_on: str, step: int | None) -> Iterator[ErrorReport]:
    classify = getattr(last_step(model), "classify", None)
    tally = ErrorTally()
    labels: list[bool] = []
    scores: list[float] = []
    alarms: list[bool] = []

    def flush() -> None:
        tally.update(labels, scores, alarms if classify else None)
        del labels[:], scores[:], alarms[:]

    reported = True
    for n_rows, (x, label) in enumerate(dataset, start=1):
        labels.append(_is_anomalous(label))
        scores.append(model.score_one(x))
        if classify:
            alarms.append(classify(scores[-1]))
        if labels[-1] and learn_on == "normal":
            _skip(model, x)
        else:
            model.learn_one(x)

        reported = step is not None and n_rows % step == 0
        if reported or len(labels) == ROWS_PER_BATCH:
            flush()
        if reported:
            yield tally.report()
    if not reported:
        flush()
        yield tally.report()


def _skip(model: Any, x: dict[Any, Any]) -> None:
    last = last_step(model)
    if last is model:
        if hasattr(model, "skip_one"):
            model.skip_one(x)
    elif hasattr(last, "skip_one"):
        # A pipeline does not pass on methods that it does not know.
        *transformers, final = model.steps.values()
        for transformer in transformers:
            x = transformer.transform_one(x)
        _skip(final, x)
