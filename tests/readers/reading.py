"""Reads a whole input into one value that tests can compare."""

import io
from dataclasses import dataclass, field
from datetime import UTC, datetime

from river_sonar.readers import Layout, ReadOptions, open_table

START = datetime(2025, 3, 14, 9, 57, tzinfo=UTC).timestamp()


class Pipe:
    """A stream that cannot seek, and hands over the given pieces one read at a time."""

    def __init__(self, pieces):
        self.pieces = iter(pieces)
        self.reads = 0

    @classmethod
    def of(cls, data, size):
        data = data.encode() if isinstance(data, str) else data
        return cls(data[start : start + size] for start in range(0, len(data), size))

    def read(self, size):
        self.reads += 1
        return next(self.pieces, b"")

    def seekable(self):
        return False


@dataclass
class Read:
    layout: Layout | None = None
    rows: list = field(default_factory=list)  # name to value, without what was not observed
    lines: list = field(default_factory=list)
    times: list = field(default_factory=list)
    seconds: list = field(default_factory=list)
    offsets: list = field(default_factory=list)
    categories: dict = field(default_factory=dict)
    keys: list = field(default_factory=list)
    labels: list = field(default_factory=list)
    broken: list = field(default_factory=list)
    notices: list = field(default_factory=list)
    skipped: int = 0
    bookmark: dict | None = None

    def column(self, name):
        return [row.get(name) for row in self.rows]

    @property
    def content(self):
        return self.rows, self.lines, self.times, self.seconds, self.keys, self.labels, self.broken

    @property
    def warned(self):
        return " ".join(self.layout.warnings)


def read(source, resume=None, **options):
    if isinstance(source, str):
        source = source.encode()
    if isinstance(source, bytes):
        source = io.BytesIO(source)
    result = Read(bookmark=resume)
    with open_table(source, ReadOptions(**options), result.notices.append, resume=resume) as table:
        batch = None
        for batch in table:
            for values in batch.values.tolist():
                pairs = zip(batch.names, values, strict=True)
                result.rows.append({name: value for name, value in pairs if value == value})
            result.lines += batch.lines.tolist()
            result.broken += batch.broken
            result.keys += batch.keys or []
            for name, cells in batch.categories.items():
                result.categories.setdefault(name, []).extend(cells)
            if batch.times is not None:
                result.offsets += batch.offsets.tolist()
                result.times += batch.times
                result.seconds += [s if s == s else None for s in batch.seconds.tolist()]
            if batch.labels is not None:
                pairs = zip(batch.labels.tolist(), batch.labelled, strict=True)
                result.labels += [label if known else None for label, known in pairs]
        if batch is not None:
            result.bookmark = table.bookmark(batch)
        result.layout, result.skipped = table.layout, table.lines_skipped
    return result


def stamp(row):
    return datetime.fromtimestamp(START + row, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def readings(row):
    return {"flow": 100 + row * 37 % 50 + 0.25, "power": 950 + row * 13 % 100 + 0.5}


def line(row):
    return f"{stamp(row)},{readings(row)['flow']},{readings(row)['power']}\n"


def body(start, stop):
    return "".join(map(line, range(start, stop)))


def expected(start, stop):
    return list(map(readings, range(start, stop)))


HEADER = "time,flow,power\n"
