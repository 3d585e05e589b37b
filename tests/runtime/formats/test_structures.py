import pytest
from rdkit import Chem

from frigid import InputError
from frigid.formats.structures import Listed, read_structures

BLOCK = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))


@pytest.mark.parametrize(
    ("name", "text", "identifier"),
    [
        ("a.smi", "\ufeffSMILES Name\r\n# note\r\n\r\nCCO ethyl alcohol\r\n", ""),
        ("a.csv", 'Identifier,SMILES,CompoundName\n702,CCO,"ethyl alcohol"\n,,\n', "702"),
        ("a.CSV", "My list\n\ncanonical_smiles;name;ID\nCCO;ethyl alcohol;702\n", "702"),
        ("a.sdf", f"ethyl alcohol{BLOCK}> <ID>\n702\n\n$$$$\n", "702"),
    ],
)
def test_every_format_gives_the_same_structure(tmp_path, name, text, identifier):
    (tmp_path / name).write_bytes(text.encode())
    assert list(read_structures(tmp_path / name)) == [Listed("CCO", "ethyl alcohol", identifier)]


def test_a_table_without_structures_says_so(tmp_path):
    (tmp_path / "a.csv").write_text("name,mass\nethanol,46\n")
    with pytest.raises(InputError, match="column named SMILES"):
        list(read_structures(tmp_path / "a.csv"))
