"""The little that `watch` must know of a query's text."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from ..lengths import seconds_in

_NAMED = re.compile(r"\s*([^\W\d][\w.-]*)\s*=(?![=~])(.+)", re.DOTALL)
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"""
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|\#.*")
_SELECTOR = re.compile(r"(?!(?:inf|nan)$)([a-z_:][\w:.]*)?\s*(\{[^{}]*\})?", re.IGNORECASE)
_RANGE = re.compile(r"\[\s*(\w+)")
_OFFSET = r"\s*offset\s*-?\d[\w.]*"
_OFFSET_LENGTH = re.compile(r"\boffset\s*(\d\w*)", re.IGNORECASE)
_SUBQUERY = re.compile(r"\[\s*(\w+)\s*:")
_PLAIN_RANGE = re.compile(r"\[\s*(\w+)\s*\]")
_TALLY = re.compile(r"\b(?:sum|count)_over_time\s*\(")
_TOTAL = re.compile(rf"{_TALLY.pattern}|\bincrease\s*\(")
_LOOK_BACK = re.compile(
    rf"({_STRING_OR_COMMENT.pattern})|\[\s*(\w+)\s*(:[^]]*)?\]|\boffset\s*\d[\w.]*", re.IGNORECASE
)
_PRESENT_SECONDS = 300
# These would tie a step's value to the other steps that are asked for with it.
_AT_AN_END = re.compile(rf"({_STRING_OR_COMMENT.pattern})|@\s*(?:start|end)\s*\(\s*\)", re.I)
# Each match is a selector of present samples, or text in which none can begin.
_TOKEN = re.compile(
    rf"""{_STRING_OR_COMMENT.pattern} | \[[^]]*\] | \.?\d[\w.]* | {_OFFSET}
    | (?P<opens> absent\s*\( | \( ) | (?P<closes> \) )
    | (?:by|without|on|ignoring|group_left|group_right) \s* \([^)]*\)
    | (?:and|or|unless|bool|atan2|inf|nan|group_left|group_right) (?![\w:])
    | \w+ (?= \s*\( | \s+(?:by|without)\b )
    | (?P<selector> (?=[a-z_:{{]) [\w:.]* (?: \s*\{{ (?:{_STRING}|[^}}])*+ \}} )? )
      (?P<range> \s*\[[^]]*\] )? (?P<offset> {_OFFSET} )? (?P<pinned> \s*@ )?
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Query(NamedTuple):
    name: str
    text: str

    @classmethod
    def of(cls, option: str) -> Self:
        """From `NAME=PROMQL`, or from a query that is its own name."""
        named = _NAMED.fullmatch(option)
        name, text = named.groups() if named else (option, option)
        return cls(name.strip(), _AT_AN_END.sub(lambda token: token[1] or "", text).strip())

    def measure(self, keys: Sequence[str]) -> str:
        """Its text without what leaves a key's values alone: layout, and which keys it picks."""
        picks = "".join(rf"|\b{re.escape(key)}\s*(?:=~?|![=~])\s*(?:{_STRING})" for key in keys)
        text = re.sub(rf"({_STRING})|\#.*|[\s,]{picks}", lambda token: token[1] or "", self.text)
        return text.replace("{}", "")

    @property
    def is_selector(self) -> bool:
        """Whether it only names series, as `up{job="a"}` does."""
        return bool(_SELECTOR.fullmatch(self._syntax))

    def of_fresh_samples(self, age_ms: int) -> str | None:
        """The same query, blind to older samples. None if they do not count."""
        brackets: list[str] = []

        def fresh(token: re.Match[str]) -> str:
            if token["opens"]:
                brackets.append(token["opens"])
            elif token["closes"]:
                del brackets[-1:]
            selector, offset = token["selector"], token["offset"] or ""
            is_in_absent = not set(brackets) <= {"("}  # which takes its labels from a bare selector
            if selector and not (token["range"] or token["pinned"] or is_in_absent):
                return f"last_over_time({selector}[{age_ms}ms]{offset})"
            return token[0]

        text = _TOKEN.sub(fresh, self.text)
        return None if text == self.text else text

    @property
    def range_seconds(self) -> float:
        """The longest range that it reads, such as 300 for `rate(x[5m])`, or 0."""
        return max(self._lengths(_RANGE))

    @property
    def fragile_spans(self) -> list[tuple[float, float]]:
        """From and to how many seconds before a step a lack of samples makes its value wrong.

        A counter counts on while nobody scrapes it, so a `rate` needs only its range's two ends.
        """
        offsets, ranges = self._lengths(_OFFSET_LENGTH), self._lengths(_RANGE)
        if _SUBQUERY.search(self._syntax) or _TALLY.search(self._syntax):
            reach = sum(self._lengths(_SUBQUERY)) + max(self._lengths(_PLAIN_RANGE))
            return [(offset + reach, offset) for offset in offsets]
        return [(offset + length, offset + length) for offset in offsets for length in ranges]

    @property
    def is_total(self) -> bool:
        """Whether it only adds up, so that lost samples can only make it lower."""
        return bool(_TOTAL.search(self._syntax)) and not {"-", "/"} & set(self._syntax)

    @property
    def is_level(self) -> bool:
        """Whether its size does not depend on the length of its range, as with a mean or a rate."""
        return not _TOTAL.search(self._syntax)

    @property
    def is_tally(self) -> bool:
        """Whether it is a total of samples, which shrinks with the share of samples lost."""
        return self.is_total and bool(_TALLY.search(self._syntax))

    @property
    def of_the_present(self) -> Self:
        """A query for the same series, which reads only the last few minutes."""

        def shortened(token: re.Match[str]) -> str:
            if not token[2]:
                return token[1] or ""
            if _seconds(token[2]) <= _PRESENT_SECONDS:
                return token[0]
            return f"[{_PRESENT_SECONDS}s{':1m' if token[3] else ''}]"

        return self._replace(text=_LOOK_BACK.sub(shortened, self.text))

    def _lengths(self, pattern: re.Pattern[str]) -> set[float]:
        return {0, *map(_seconds, pattern.findall(self._syntax))}

    @property
    def _syntax(self) -> str:
        return _STRING_OR_COMMENT.sub("", self.text).strip()


def _seconds(length: str) -> float:
    return float(length) if length.isdecimal() else seconds_in(length) or 0
