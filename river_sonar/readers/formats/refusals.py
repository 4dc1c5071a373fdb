"""Inputs that are no table, each refused with its name and a way to convert it."""

import re
from collections.abc import Sequence

from ..errors import InputError
from ..options import ReadOptions
from .lines import is_content

_SIGNATURES = {
    rb"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV, or unpack the archive.",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV, and pass that file.",
    rb"BZh\d1AY": "packed with bzip2. Unpack it with bzcat, and pipe that in.",
    rb"\xfd7zXZ": "packed with xz. Unpack it with xzcat, and pipe that in.",
    rb"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it with zstdcat, and pipe that in.",
    rb"SQLite f": "an SQLite database. Export a table as CSV with sqlite3 -csv -header.",
    rb"%PDF-": "a PDF document. Export the readings as CSV.",
    rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n.\0\0\0": "a packet capture. Pass zeek -r's log.",
}
_OPENINGS = {
    r"(?i)<(\?xml|!doctype|html|table)": "HTML or XML, not a table of readings. Export it as CSV.",
    r'(?s)\{.{0,200}"resultType"': (
        "an answer from Prometheus. Use river-sonar watch --prometheus, or pass --key series after "
        "converting it with: jq -c '.data.result[] | (.metric | tostring) as $series | "
        "(.values // [.value])[] | {time: .[0], $series, value: .[1]}'"
    ),
    r"# (HELP|TYPE) [\w:]+ ": "Prometheus metrics. Use river-sonar watch --prometheus.",
    r"\{\n": "JSON, but not JSON Lines, which has one object to a line. Convert it with: jq -c '.'",
    r"\[ *([{\[\]]|[-\d., ]+\]|\n(?!.*\},?\n|\Z))": (
        "JSON, but not JSON Lines, which has one object to a line. Convert it with: jq -c '.[]'"
    ),
}
_PAIR = re.compile(r"(?:^|[ ,;\t])[\w./-]+=[-+]?\d[-\w.%]*(?:[ ,;\t]|$)")
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")


def check_signature(head: bytes, name: str) -> None:
    for signature, advice in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"{name} is {advice}")


def check_layout(lines: Sequence[str], options: ReadOptions, is_json: bool, name: str) -> None:
    content = [line.strip()[:1000] for line in lines if is_content(line)]
    if not content:
        found = "has no rows" if any(map(str.strip, lines)) else "is empty"
        raise InputError(f"{name} {found}. Check that the export finished.")
    text = "\n".join(content) + "\n"
    if len(_CONTROL.findall(text)) > len(text) / 25 or text.count("\0") > len(text) / 3:
        raise InputError(
            f"{name} is not text in an encoding that could be recognised. Pass CSV, JSON Lines, "
            "a Zeek log or Parquet, or name the encoding, as in --encoding utf-16-le."
        )
    for pattern, advice in _OPENINGS.items():
        if re.match(pattern, lines[0] + "\n" + text if lines[0].startswith("# ") else text):
            raise InputError(f"{name} is {advice}")
    pairs = [bool(_PAIR.search(line)) for line in content]  # a table's header holds none
    if pairs[0] and 2 * sum(pairs) > len(pairs) and not (is_json or options.no_header):
        raise InputError(
            f"{name} holds name=value pairs, as in InfluxDB line protocol or logfmt. Convert it to "
            "CSV or JSON Lines with a column for each name (in InfluxDB: export a pivoted query)."
        )
