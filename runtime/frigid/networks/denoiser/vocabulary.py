"""Token ids, and what each token adds to a molecule."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from rdkit import Chem

from frigid.arrays import Ints
from frigid.chemistry.molecules import written_order
from frigid.networks.denoiser.tokens import ATOM, HYDROGENS, RING_LABEL, SYMBOL, TokenKind, split

SPECIAL = ("[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]")
UNK, CLS, SEP, PAD, MASK = range(len(SPECIAL))
# Ours, in place of [CLS]: the SMILES that follows may begin at any atom.
ANY_ROOT = "[ROOT]"

_ELEMENT = re.compile(r"\[?\d*([A-Z][a-z]?|se|as|[bcnops])(?:@*H(\d?))?")


class Vocabulary:
    """The tables are indexed by token id. Special tokens add nothing."""

    def __init__(self, tokens: Sequence[str], elements: Sequence[str]) -> None:
        self.tokens = tuple(tokens)
        self.elements = tuple(elements)
        self.ids = {token: i for i, token in enumerate(tokens)}
        silent = {*SPECIAL, ANY_ROOT}
        self.texts = ["" if token in silent else HYDROGENS.sub("", token) for token in tokens]
        self.symbols: list[list[str]] = [SYMBOL.findall(text) for text in self.texts]
        self.states_hydrogens = any(map(HYDROGENS.search, tokens))

        labels = [[int(s.lstrip("%")) for s in row if is_ring_label(s)] for row in self.symbols]
        self.rings = np.zeros((len(tokens), 100), dtype=np.int64)  # uses of each ring label
        self.atoms = np.zeros((len(tokens), len(elements)), dtype=np.int64)
        for i, token in enumerate(tokens):
            np.add.at(self.rings[i], labels[i], 1)
            for element in map(element_of, self.symbols[i]):
                if element in self.elements:
                    self.atoms[i, self.elements.index(element)] += 1
            if stated := HYDROGENS.search(token):
                self.atoms[i, self.elements.index("H")] = int(stated[1])

    def __len__(self) -> int:
        return len(self.tokens)

    def count(self, *symbols: str) -> Ints:
        """How many of `symbols` each token holds."""
        return np.array([sum(s in symbols for s in row) for row in self.symbols])

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [CLS, *(self.ids.get(token, UNK) for token in tokens), SEP]

    def pieces(self, smiles: str, parsed: Chem.Mol | None = None) -> list[str]:
        """The tokens of a SMILES, which is read as a SAFE string without cuts."""
        kind: TokenKind = "atom" if self.states_hydrogens else "symbol"
        return split(smiles, kind, parsed) or SYMBOL.findall(smiles)

    def spell(self, smiles: str, parsed: Chem.Mol | None = None) -> list[int]:
        return self.encode(self.pieces(smiles, parsed))

    def spell_from(self, molecule: Chem.Mol, root: int) -> tuple[list[int], list[int]]:
        """The atom tokens of the SMILES that begins at that atom, and the atom of each."""
        smiles = Chem.MolToSmiles(molecule, rootedAtAtom=root)
        order = written_order(molecule)
        ids = self.spell(smiles, Chem.RenumberAtoms(molecule, order))
        return [self.ids[ANY_ROOT], *ids[1:]], order

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(map(self.texts.__getitem__, ids))


def is_ring_label(symbol: str) -> bool:
    return re.fullmatch(RING_LABEL, symbol) is not None


def element_of(symbol: str) -> str | None:
    match = re.fullmatch(ATOM, symbol) and _ELEMENT.match(symbol)
    return match[1].capitalize() if match else None
