import csv
import io

from hypothesis import example, given
from hypothesis import strategies as st

from frigid import Result, Status
from frigid.formats.results import write_table, write_tsv


@given(st.text())
@example("=SUM(A1)")
@example(' @a\t"b"\n\x1b[2J')
def test_any_identifier_stays_one_cell_of_text(name):
    results, tsv, table = [Result(name, Status.REFUSED, "why")], io.StringIO(), io.StringIO()
    write_tsv(results, tsv)
    write_table(results, table)
    (row,) = csv.DictReader(tsv.getvalue().splitlines(), delimiter="\t")
    assert (row["status"], row["message"], row["smiles"]) == ("refused", "why", "")
    assert not row["id"].strip().startswith(("=", "+", "-", "@"))
    assert not name.isprintable() or row["id"].endswith(name)
    assert table.getvalue().replace("\n", "").isprintable()
