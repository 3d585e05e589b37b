"""NIST's MSP format."""

import re
from collections.abc import Iterable, Iterator

from frigid.formats.record import Record

_NOTE = re.compile(r'"[^"]*"')


def read_msp(lines: Iterable[str]) -> Iterator[Record]:
    record: Record | None = None
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        if not line and record and record.peaks:
            yield record
            record = None
        elif line[:1].isalpha() and ":" in line:
            key, value = line.split(":", 1)
            if record and key.lower() == "name" and "name" in record.fields:
                yield record
                record = None
            record = record or Record(number)
            record.set(key, value)
        elif record and line and line[0] != "#":
            for peak in re.split(r"[;()]", _NOTE.sub("", line)):
                match peak.replace(":", " ").split():
                    case [mz, intensity, *_]:
                        record.peaks.append((mz, intensity))
                    case [_]:
                        record.fail(f"line {number} is no peak: write m/z, a space, intensity")
    if record:
        yield record
