import numpy as np
import pytest

from frigid import InputError
from frigid.chemistry.molecules import fingerprint, inchikey, parse_smiles, skeleton
from frigid.networks.denoiser.tokens import HYDROGENS
from frigid_training.data.corpus import unpack
from frigid_training.data.spectra import read_library
from frigid_training.data.structures import Encoding, encode
from frigid_training.recipe import load_recipe
from frigid_training.run import Run
from samples import AWKWARD, SIMPLE, invented_spectrum, mgf


def key(smiles):
    return inchikey(parse_smiles(smiles))


@pytest.mark.parametrize("cuts", ["none", "brics"])
@pytest.mark.parametrize("kind", ["atom", "symbol"])
def test_encoding_keeps_the_molecule(cuts, kind):
    for smiles in AWKWARD:
        text = HYDROGENS.sub("", encode(smiles, Encoding(cuts, kind)).tokens).replace(" ", "")
        assert key(text) == key(smiles)


@pytest.mark.parametrize("smiles", ["smiles", "CC.O", "CC(=O)[O-]", "CC[NH3+]", "*CC", ""])
def test_only_neutral_molecules_and_permanent_cations_are_encoded(smiles):
    assert encode(smiles, Encoding("none", "atom")) is None
    assert encode("C[N+](C)(C)CCO", Encoding("none", "atom")).formula == "C5H14NO"


def test_excluded_and_validation_compounds_train_nothing(tiny_data, tmp_path):
    (tmp_path / "keys.txt").write_text(f"\ufeff{key(SIMPLE[1])}\r\n\r\n")
    recipe = load_recipe("tiny", (f"data.exclude=['{tmp_path / 'keys.txt'}']",))
    run = Run(recipe, tiny_data, tmp_path)
    decode = run.corpus.vocabulary.decode
    structures = {key(decode(ids)) for ids in run.corpus.table["tokens"].tolist()}
    trained = structures | {key(compound.smiles) for compound in run.library.train}
    assert key(SIMPLE[2]) in structures
    assert not trained & {key(smiles) for smiles in [SIMPLE[1], *SIMPLE[::7]]}


def test_a_library_without_folds_is_split_by_compound(tmp_path):
    path, peaks = tmp_path / "library.mgf", load_recipe("tiny").mist.network.peaks
    path.write_text("".join(mgf(invented_spectrum(s), SMILES=s) for s in SIMPLE * 2))
    library = read_library([path], peaks, 30, set())
    assert len(library.train) > 5 * len(library.val) > 0
    assert library.held_out == {skeleton(key(compound.smiles)) for compound in library.val}

    path.write_text(mgf(invented_spectrum("CCO")))
    with pytest.raises(InputError, match="0 training"):
        read_library([path], peaks, 30, set())


def test_the_corpus_holds_each_structure_once_in_two_spellings(tiny_data, tmp_path):
    settings = "denoiser={tokens='atom', cuts='none', any_root_share=0.5, vocabulary_size=999}"
    corpus = Run(load_recipe("tiny", (settings,)), tiny_data, tmp_path).corpus
    usual, rooted = (
        [corpus.vocabulary.decode(ids) for ids in corpus.table[name].tolist()]
        for name in ("tokens", "rooted")
    )
    assert len(set(usual)) == len(usual)
    assert usual != rooted
    assert list(map(key, usual)) == list(map(key, rooted))
    bits = [fingerprint(parse_smiles(smiles)) for smiles in usual]
    np.testing.assert_array_equal(unpack(corpus.table["fingerprint"]), bits)
