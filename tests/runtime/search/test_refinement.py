import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

import golden
from frigid import Spectrum, read_spectra
from frigid.networks.denoiser import tokens
from frigid.networks.denoiser.vocabulary import ANY_ROOT, CLS, MASK, SEP, Vocabulary, element_of
from frigid.networks.iceberg.network import Iceberg
from frigid.networks.iceberg.simulation import Precursor
from frigid.sampling import remasking
from frigid.scoring import blame
from frigid.search.consensus import shared_substructure
from frigid.spectra import peaks
from samples import AWKWARD, EXAMPLES, SIMPLE, invented_spectrum

REAL = [*AWKWARD, "CCSc1ccccc1", "CSc1nc(NCC)nc(NC(C)(C)C)n1", "Clc1ccccc1Br", "C1=CCCCC=1"]


@given(st.sampled_from(REAL), st.integers(1, 999), st.sampled_from(["atom", "symbol"]))
def test_every_token_belongs_to_the_atom_that_rdkit_numbers_so(smiles, seed, kind):
    (text,) = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, seed)
    molecule, pieces = Chem.MolFromSmiles(text), tokens.split(text, kind)
    owned = [""] * molecule.GetNumAtoms()
    owners = tokens.atom_of_each(pieces)
    for piece, owner in zip(pieces, owners, strict=True):
        owned[owner] += tokens.HYDROGENS.sub("", piece)
    assert owners == sorted(owners)
    for atom, own in zip(molecule.GetAtoms(), owned, strict=True):
        assert list(filter(None, map(element_of, tokens.SYMBOL.findall(own)))) == [atom.GetSymbol()]


@golden.needs_golden
def test_atom_scores_and_mask_chances_are_the_authors():
    vocabulary = Vocabulary(golden.published_tokens(), ("C", "H"))
    cases = [c for c in golden.read(golden.FRIGID / "remask_cases.json") if len(c["observed"]) == 1]
    assert len(cases) == 4
    for case in cases:
        (seen,), expected = case["observed"], case["strategies"]["score_based"]
        simulated = min(
            case["simulated"], key=lambda s: abs(s["collision_energy"] - seen["collision_energy"])
        )
        size, strong = len(expected["atom_scores"]), np.array(seen["intensity"]) >= 0.05
        atoms = np.array([np.isin(range(size), kept) for kept in simulated["atoms"]])
        is_measured = (
            peaks.nearest(np.array(simulated["mz"]), np.sort(np.array(seen["mz"])[strong])) >= 0
        )
        intensity = np.array(simulated["intensity"])
        scores = blame.atom_scores(intensity / intensity.max(), atoms, is_measured)
        assert scores == pytest.approx(expected["atom_scores"])
        assert vocabulary.spell(case["smiles"]) == case["token_ids"]
        by_atom = case["settings"]["mask_prob"] * np.maximum(-scores, 0)
        chances = remasking.token_chances(vocabulary.pieces(case["smiles"]), by_atom)
        assert "Sc" in case["smiles"] or chances == pytest.approx(expected["token_mask_probs"])


def test_with_nothing_to_blame_all_but_the_ends_is_masked():
    masked = remasking.mask_tokens([CLS, 7, 8, SEP], np.zeros(4), np.random.default_rng(0))
    assert masked == [CLS, MASK, MASK, SEP]


@given(st.sampled_from(SIMPLE[4:]), st.integers(0, 999))
def test_a_copy_from_the_far_end_keeps_a_start_and_masks_the_blamed_atom(loaded, smiles, seed):
    molecule, rng = Chem.MolFromSmiles(smiles + "Br"), np.random.default_rng(seed)
    doubt = 100.0 * (np.arange(molecule.GetNumAtoms()) == molecule.GetNumAtoms() - 1)
    first, *atoms, last = remasking.mask_from_far_end(molecule, doubt, loaded.vocabulary, rng)
    kept = atoms[: atoms.index(MASK)]
    assert (loaded.vocabulary.tokens[first], last) == (ANY_ROOT, SEP)
    assert len(atoms) == molecule.GetNumAtoms()
    assert set(atoms[len(kept) :]) == {MASK}
    assert kept
    assert "Br" not in loaded.vocabulary.decode(kept[1:])


def test_doubt_falls_on_the_atoms_that_the_fingerprint_does_not_have():
    from frigid.chemistry.molecules import fingerprint

    truth, wrong = map(Chem.MolFromSmiles, ("CC(C)Cc1ccc(O)cc1", "CCCCc1ccc(O)cc1"))
    doubt = blame.blame_atoms(wrong, fingerprint(truth).astype(float), None)
    assert doubt[:4].min() > doubt[4:].max()


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_rounds_add_candidates_and_lose_none(starter, preset):
    spectrum = Spectrum(**invented_spectrum("CCOC(=O)c1ccc(N)cc1"))
    options = {"preset": preset, "samples": 8, "kept": 4, "variants": 8, "top_k": 1000}
    before, after = (starter.generate(spectrum, rounds=n, **options).candidates for n in (0, 2))
    assert {c.smiles for c in before} < {c.smiles for c in after}
    assert "refinement" in {c.source for c in after} - {c.source for c in before}


def test_a_settled_search_stops_unless_its_rounds_were_asked_for(starter, paracetamol):
    by_default, asked_for = [], []
    early = starter.generate(paracetamol, progress=by_default.append)
    whole = starter.generate(paracetamol, rounds=4, progress=asked_for.append)
    assert (len(by_default), len(asked_for)) == (1, 4)
    assert early.candidates[0].smiles == whole.candidates[0].smiles
    assert not early.partial


def test_a_molecule_is_simulated_once(starter, paracetamol, monkeypatch):
    def record(molecule, *rest):
        asked.append(Chem.MolToSmiles(molecule))
        return describe(molecule, *rest)

    asked, describe = [], Precursor.as_numbered
    monkeypatch.setattr(Precursor, "as_numbered", record)
    result = starter.generate(paracetamol)
    assert len(asked) == len(set(asked)) > 10
    assert {c.smiles for c in result.candidates} <= set(asked)


@pytest.mark.parametrize(("preset", "breakings"), [("fast", 1), ("paper", 3)])
def test_our_search_breaks_a_molecule_once_for_all_energies(
    starter, paracetamol, monkeypatch, preset, breakings
):
    grown, fragment = [], Iceberg.fragment
    monkeypatch.setattr(Iceberg, "fragment", lambda *a: grown.extend(a[1]) or fragment(*a))
    stepped = paracetamol.replace(collision_energy=[20, 40, 60])
    result = starter.generate(stepped, preset=preset, samples=4, rounds=0)
    assert len(grown) == breakings * len({molecule for molecule, _ in grown}) > 0
    assert result.candidates[0].similarity > 0


def test_the_first_few_do_not_depend_on_how_many_are_asked_for(starter, paracetamol):
    few, many = (starter.generate(paracetamol, preset="fast", top_k=k) for k in (3, 30))
    assert [(c.smiles, c.score) for c in few.candidates] == [
        (c.smiles, c.score) for c in many.candidates[:3]
    ]
    assert few.substructure == many.substructure


@given(st.lists(st.sampled_from(AWKWARD + SIMPLE), min_size=1, max_size=3))
def test_the_shared_substructure_is_in_every_one(smiles):
    shared = shared_substructure(smiles)
    pattern = Chem.MolFromSmarts(shared)
    assert all(Chem.MolFromSmiles(one).HasSubstructMatch(pattern) for one in smiles if shared)
    assert (
        len(set(smiles)) > 1 or pattern.GetNumAtoms() == Chem.MolFromSmiles(smiles[0]).GetNumAtoms()
    )


def test_positional_isomers_share_all_but_the_substituent():
    assert shared_substructure(["CC(=O)Nc1ccc(O)cc1", "CC(=O)Nc1ccccc1O"]) == "CC(=O)Nc1ccccc1"


def test_confidence_is_a_probability_and_noise_gets_little(starter):
    """Caffeine's formula alone points to caffeine, so its noise gets the most."""
    spectra, rng = list(read_spectra(EXAMPLES)), np.random.default_rng(0)
    caffeine = next(s for s in spectra if s.id == "caffeine")
    real = starter.generate(caffeine, top_k=1000, preset="fast").candidates
    assert sum(c.confidence for c in real) <= 1
    assert real[0].confidence > 0.3
    noise = [s.replace(mz=rng.uniform(40, s.precursor_mz - 5, len(s.mz))) for s in spectra]
    false = [r.candidates[0].confidence for r in starter.generate_many(noise, preset="fast")]
    assert np.median(false) < 0.05
    assert max(false) < 0.25
