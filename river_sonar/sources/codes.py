"""Codes for "no reading" in messages: those declared, and those that a file's rules would find."""

from collections.abc import Collection, Sequence

import numpy as np

from ..arrays import FloatArray
from ..readers.columns.codes import NO_CODES, blank_codes, opening_codes
from ..readers.columns.plan import Column
from ..readers.notices import Notices
from ..schema import Attribute, declare
from ..servers.problems import Say
from .source import Key

OPENING_VALUES = 100


class Codes:
    def __init__(self, declared: Collection[float | str], say: Say) -> None:
        self._declared = [code for code in declared if code != NO_CODES]
        self._finds = NO_CODES not in declared
        self._notices = Notices("the messages", say)
        self._columns: dict[str, Column] = {}
        self._openings: dict[str, list[float]] = {}  # of the readings that are new

    def blank(self, names: Collection[str], values: FloatArray, keys: Sequence[Key]) -> None:
        values[np.isin(values, self._declared)] = np.nan
        if not self._finds:
            return
        for name, own in zip(names, values.T, strict=True):
            if name not in self._columns:
                self._columns[name], self._openings[name] = Column("reading"), []
            if (opening := self._openings.get(name)) is not None:
                opening += own[np.isfinite(own)][: OPENING_VALUES - len(opening)].tolist()
                column = self._columns[name]
                column.bounds, found = opening_codes(opening)
                column.codes = sorted({*column.codes, *found})
                if len(opening) == OPENING_VALUES:
                    del self._openings[name]
        columns = {name: self._columns[name] for name in names}
        blank_codes(values, columns, lambda row: "\t".join(keys[row]), None, self._notices)


declare(Codes, codes=Attribute("_columns", dict[str, Column]))
