"""The loop that scores each row, then learns it."""

from __future__ import annotations

import datetime as dt
import inspect
import itertools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from river import stream

from ..compat import last_step
from ..metrics import is_anomalous
from .tally import ErrorReport, ErrorTally

Dataset = Iterable[Sequence[Any]]
Keywords = dict[str, Any]
MomentGetter = str | Callable[..., Any] | None
Delay = str | int | dt.timedelta | Callable[..., Any] | None
LearnOn = Literal["all", "normal"]

ROWS_PER_BATCH = 4_096


def progressive_errors(
    dataset: Dataset,
    model: Any,
    learn_on: LearnOn = "all",
    *,
    moment: MomentGetter = None,
    delay: Delay = None,
) -> ErrorReport:
    """Score each row and then learn it, and report the errors at the end.

    Memory is bounded however long the stream is. Scores may be of any scale.

    Parameters
    ----------
    dataset
        Rows `(x, label)` or `(x, label, keywords)`. A true label means anomalous, and the model
        never sees it. As in River, the keywords go to `score_one` and `learn_one`, but a weight
        `w` goes only to a `learn_one` that takes it, and does not weigh the figures.
    model
        A filter, a detector, or a pipeline that ends in either. It is trained in place. A detector
        makes no decisions, so its `type1` and `type2` are NaN.
    learn_on
        `"all"` learns every row, as a model must when there are no labels. `"normal"` is the clean
        protocol: an anomalous row is scored but not learned. It goes to the model's `skip_one`
        instead, if there is one, so that history features still see every row.
    moment, delay
        As for River's `progressive_val_score`: a row is scored at its `moment`, and counted and
        learned `delay` later. Rows are kept in memory while they wait.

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
    _check(model, learn_on)
    reports = list(_run(dataset, model, learn_on, None, moment, delay))
    return reports[-1] if reports else ErrorTally().report()


def iter_progressive_errors(
    dataset: Dataset,
    model: Any,
    learn_on: LearnOn = "all",
    *,
    step: int = 100,
    moment: MomentGetter = None,
    delay: Delay = None,
) -> Iterator[ErrorReport]:
    """As `progressive_errors`, but yield the report so far every `step` rows, and at the end.

    The dataset may be endless. A report goes over all the ranks kept, so a small `step` is slow.

    Examples
    --------
    >>> from river import anomaly
    >>> from river_sonar import evaluate

    >>> rows = [({"x": i % 10 / 10}, i % 10 == 9) for i in range(250)]
    >>> reports = evaluate.iter_progressive_errors(rows, anomaly.HalfSpaceTrees(), step=100)
    >>> [(report.n_rows, report.n_anomalies) for report in reports]
    [(100, 10), (200, 20), (250, 25)]
    """
    _check(model, learn_on)
    if not isinstance(step, numbers.Integral) or step < 1:
        raise ValueError(f"step must be a whole number of rows, at least 1, got {step!r}.")
    return _run(dataset, model, learn_on, step, moment, delay)


def check_protocol(learn_on: str) -> None:
    if learn_on not in ("all", "normal"):
        raise ValueError(f"learn_on must be 'all' or 'normal', got {learn_on!r}.")


def _check(model: Any, learn_on: str) -> None:
    check_protocol(learn_on)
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


def _run(
    dataset: Dataset,
    model: Any,
    learn_on: str,
    step: int | None,
    moment: MomentGetter,
    delay: Delay,
) -> Iterator[ErrorReport]:
    classify = getattr(last_step(model), "classify", None)
    takes_weight = _takes_weight(model)
    tally = ErrorTally()
    labels: list[bool] = []
    scores: list[float] = []
    alarms: list[bool] = []
    unanswered: dict[int, tuple[float, bool]] = {}

    def flush() -> None:
        tally.update(labels, scores, alarms if classify else None)
        del labels[:], scores[:], alarms[:]

    n_rows, reported = 0, True
    for row, x, label, keywords in _questions_and_answers(dataset, moment, delay):
        unweighted = {k: v for k, v in keywords.items() if k != "w"} if keywords else keywords
        if label is None:
            score = model.score_one(x, **unweighted)
            unanswered[row] = score, bool(classify and classify(score))
            continue
        score, alarm = unanswered.pop(row)
        labels.append(bool(label))
        scores.append(score)
        alarms.append(alarm)
        if label and learn_on == "normal":
            _skip(model, x, unweighted)
        elif takes_weight and keywords.get("w") is not None:
            model.learn_one(x, **keywords)
        else:
            model.learn_one(x, **unweighted)

        n_rows += 1
        reported = step is not None and n_rows % step == 0
        if reported or len(labels) == ROWS_PER_BATCH:
            flush()
        if reported:
            yield tally.report()
    if not reported:
        flush()
        yield tally.report()


def _questions_and_answers(
    dataset: Dataset, moment: MomentGetter, delay: Delay
) -> Iterator[tuple[int, Any, Any, Keywords]]:
    """Each row twice: with no label when it is to be scored, and with one when to be learned."""
    rows = itertools.starmap(_checked, enumerate(dataset))
    if delay is None:
        for row, (x, label, keywords) in enumerate(rows):
            yield row, x, None, keywords
            yield row, x, label, keywords
    else:
        for row, x, label, *rest in stream.simulate_qa(rows, moment, delay):
            yield row, x, label, rest[0] if rest else {}


def _checked(row: int, parts: Any) -> tuple[Any, Any, Keywords]:
    try:
        x, label, *rest = [] if isinstance(parts, dict) else parts
        keywords = {**rest[0]} if rest and rest[0] is not None else {}
    except (TypeError, ValueError):
        raise ValueError(
            f"Row {row} must be (x, label) or (x, label, a dict of keywords), got {parts!r:.100}."
        ) from None
    is_anomalous(label)  # refuses one that is open to doubt
    return x, label, keywords


def _takes_weight(model: Any) -> bool:
    """Filters and pipelines take any keyword, so it depends on what they pass it to."""
    if last_step(model) is not model:
        return any(map(_takes_weight, model.steps.values()))
    if not hasattr(model, "learn_one"):  # a stateless step, from River 0.28 on
        return False
    parameters = inspect.signature(model.learn_one).parameters
    if "w" in parameters or not _takes_any(parameters):
        return "w" in parameters
    return not hasattr(model, "anomaly_detector") or _takes_weight(model.anomaly_detector)


def _takes_any(parameters: Mapping[str, inspect.Parameter]) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())


def _call(method: Callable[..., Any], x: Any, keywords: Keywords) -> Any:
    """With those of the keywords that the method takes."""
    if keywords and not _takes_any(parameters := inspect.signature(method).parameters):
        keywords = {name: value for name, value in keywords.items() if name in parameters}
    return method(x, **keywords)


def _skip(model: Any, x: dict[Any, Any], keywords: Keywords) -> None:
    last = last_step(model)
    if last is model:
        if hasattr(model, "skip_one"):
            _call(model.skip_one, x, keywords)
    elif hasattr(last, "skip_one"):
        # A pipeline does not pass on methods that it does not know.
        *transformers, final = model.steps.values()
        for transformer in transformers:
            x = _call(transformer.transform_one, x, keywords)
        _skip(final, x, keywords)
