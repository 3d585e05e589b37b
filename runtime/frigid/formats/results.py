"""Writing results as they come: TSV for programs, a table for people."""

import csv
from collections.abc import Iterable
from typing import TextIO

from frigid.result import Candidate, Result

COLUMNS = (
    "id",
    "status",
    "message",
    "rank",
    "smiles",
    "inchikey",
    "formula",
    "adduct",
    "score",
    "confidence",
    "source",
    "similarity",
)


def write_tsv(results: Iterable[Result], file: TextIO) -> None:
    """A row for each candidate, or one row for a result without any."""
    writer = csv.DictWriter(
        file, COLUMNS, delimiter="\t", lineterminator="\n", extrasaction="ignore"
    )
    writer.writeheader()
    for result in results:
        shared = {name: _cell(getattr(result, name)) for name in COLUMNS if hasattr(result, name)}
        rows = [shared | vars(c) | _rounded(c) for c in result.candidates]
        writer.writerows(rows or [shared])
        file.flush()


def write_table(results: Iterable[Result], file: TextIO) -> None:
    for result in results:
        heading = "  ".join(filter(None, (result.id, result.formula, result.adduct)))
        lines = [printable(heading)]
        if result.message:
            label = "note" if result.candidates else result.status.replace("_", " ")
            lines.append(f"  {label}: {printable(result.message)}")
        if result.candidates:
            lines.append(f"  {'rank':>4}  {'score':>7}  {'InChIKey':27}  SMILES")
        for c in result.candidates:
            other = "" if c.formula == result.formula else f"  ({c.formula})"
            lines.append(f"  {c.rank:4}  {c.score:7.2f}  {c.inchikey}  {c.smiles}{other}")
        print(*lines, "", sep="\n", file=file, flush=True)


def _rounded(candidate: Candidate) -> dict[str, str]:
    return {k: f"{v:.3f}" for k, v in vars(candidate).items() if isinstance(v, float)}


def printable(text: str) -> str:
    """Users' text must not move a terminal's cursor, or start a new row."""
    return "".join(character if character.isprintable() else " " for character in text)


def _cell(text: str) -> str:
    """Nor may a spreadsheet take it for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
