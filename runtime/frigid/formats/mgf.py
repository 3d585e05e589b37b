"""Mascot generic format."""

from collections.abc import Iterable, Iterator

from frigid.formats.record import Record

_UNCLOSED = "END IONS is missing, so peaks may be too: check whether the file was cut short"


def read_mgf(lines: Iterable[str]) -> Iterator[Record]:
    header = Record(0)  # Fields before the first record apply to all.
    record: Record | None = None
    started = False
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        if not line or line[0] in "#;!/":
            continue
        words, marker = line.split(), line.upper().split()
        if marker == ["BEGIN", "IONS"]:
            if record:
                record.fail(_UNCLOSED)
                yield record
            record, started = Record(number, dict(header.fields)), True
        elif marker == ["END", "IONS"]:
            yield record or Record(number, fault="BEGIN IONS is missing before this line: add it")
            record = None
        elif "=" in line and not line[0].isdigit():
            if record or not started:
                (record or header).set(*line.split("=", 1))
        elif record and len(words) > 1:
            record.peaks.append((words[0], words[1]))
        elif record:
            record.fail(f"line {number}, {line[:40]!r}, is no peak: write m/z, a space, intensity")
    if record:
        record.fail(_UNCLOSED)
        yield record
