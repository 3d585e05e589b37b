"""The distinct molecules that have been found for a spectrum and a formula."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from rdkit import Chem

from frigid.arrays import Floats
from frigid.chemistry import molecules
from frigid.chemistry.formula import Formula
from frigid.denoiser.network import padded
from frigid.denoiser.prefixes import Prefixes
from frigid.formats.structures import Listed
from frigid.iceberg.network import Iceberg
from frigid.model import Model
from frigid.search import scoring
from frigid.search.evidence import Evidence, Measured, gather_evidence
from frigid.search.samples import decode_strictly
from frigid.watch import Watch

_SIMULATED_AT_ONCE, _JUDGED_AT_ONCE = 8, 128  # between two looks at the clock


@dataclass(eq=False)
class Proposal:
    smiles: str  # canonical
    source: str
    quick: tuple[float, ...]  # its `quick_features`
    likelihood: float = 0.0
    listings: list[Listed] = field(default_factory=list)
    evidence: Evidence | None = None
    is_simulated: bool = False  # Without evidence, it then cannot be.
    is_edited: bool = False

    @cached_property
    def molecule(self) -> Chem.Mol:
        """With its atoms in the order of the SMILES, as the evidence and the tokens have them."""
        return Chem.MolFromSmiles(self.smiles)


@dataclass
class Simulator:
    iceberg: Iceberg | None
    measured: Measured
    watch: Watch

    def simulate(self, proposals: Iterable[Proposal]) -> None:
        """Each only once. When time is up, the first few only."""
        if self.iceberg is None:
            return
        wanted = [proposal for proposal in proposals if not proposal.is_simulated]
        for start in range(0, len(wanted), _SIMULATED_AT_ONCE):
            self.watch.check()
            if start and self.watch.is_late():
                break
            part = wanted[start : start + _SIMULATED_AT_ONCE]
            found = gather_evidence([p.smiles for p in part], self.measured, self.iceberg)
            for proposal, evidence in zip(part, found, strict=True):
                proposal.evidence, proposal.is_simulated = evidence, True


class Pool:
    def __init__(
        self, model: Model, formula: Formula, fingerprint: Floats, prefixes: Prefixes
    ) -> None:
        self._model, self._formula, self._prefixes = model, formula, prefixes
        self._odds = scoring.bit_odds(fingerprint)
        self._proposals: dict[str, Proposal] = {}

    def __iter__(self) -> Iterator[Proposal]:
        return iter(self._proposals.values())

    def __len__(self) -> int:
        return len(self._proposals)

    def add_samples(self, samples: Iterable[tuple[Chem.Mol, float]], source: str) -> None:
        """Each comes with its likelihood. A molecule has that of its likeliest spelling."""
        new = []
        for molecule, likelihood in samples:
            smiles = Chem.MolToSmiles(molecule)
            if known := self._proposals.get(smiles):
                known.likelihood = max(known.likelihood, likelihood)
            else:
                self._proposals[smiles] = Proposal(smiles, source, (), likelihood)
                new.append((smiles, molecule))
        for (smiles, _), quick in zip(new, self._quick([m for _, m in new]), strict=True):
            self._proposals[smiles].quick = tuple(quick)

    def add_best(self, found: Sequence[Chem.Mol], source: str, most: int) -> None:
        """The new isomers that look best without a network. Only they cost the denoiser a pass."""
        chosen = scoring.AMONG_LISTED if source == "library" else self._model.weights
        quick, weights = self._quick(found), scoring.as_vector(chosen)
        new: dict[str, Proposal] = {}
        for i in np.argsort(-quick @ weights[: quick.shape[1]], kind="stable").tolist():
            if len(new) == most:
                break
            smiles = Chem.MolToSmiles(found[i])
            if smiles not in new and smiles not in self._proposals and self._is_isomer(smiles):
                new[smiles] = Proposal(smiles, source, tuple(quick[i]))
        if new:
            spell, longest = (
                self._model.grammar.vocabulary.spell,
                self._model.manifest.denoiser.max_length,
            )
            likelihoods = self._prefixes.likelihoods(padded([spell(s)[:longest] for s in new]))
            for proposal, likelihood in zip(new.values(), likelihoods.tolist(), strict=True):
                proposal.likelihood = likelihood
        self._proposals |= new

    def add_listed(self, listings: Iterable[Listed], most: int) -> None:
        known: dict[str, tuple[Chem.Mol, list[Listed]]] = {}
        for listing in listings:
            self._prefixes.model.watch.check()
            if (molecule := molecules.parse_smiles(listing.smiles)) is not None:
                known.setdefault(Chem.MolToSmiles(molecule), (molecule, []))[1].append(listing)
        self.add_best([molecule for molecule, _ in known.values()], "library", most)
        for proposal in self:
            if proposal.smiles in known:
                proposal.source, proposal.listings = "library", known[proposal.smiles][1]

    def features(self) -> Floats:
        """[proposals, weights]. One that was not simulated is taken to do as well as most."""
        fits = {p: p.evidence.features for p in self if p.evidence}
        usual = np.median(list(fits.values()), axis=0) if fits else (0, 0)
        rows = [(*p.quick, p.likelihood, *fits.get(p, usual)) for p in self]
        return np.array(rows).reshape(len(self), len(scoring.Weights.__struct_fields__))

    def _quick(self, found: Sequence[Chem.Mol]) -> Floats:
        parts = []
        for start in range(0, len(found) or 1, _JUDGED_AT_ONCE):
            self._prefixes.model.watch.check()
            part = found[start : start + _JUDGED_AT_ONCE]
            parts.append(scoring.quick_features(part, self._odds, self._model.habits))
        return np.concatenate(parts)

    def _is_isomer(self, smiles: str) -> bool:
        molecule = decode_strictly(smiles)
        return molecule is not None and molecules.formula_of(molecule) == self._formula
