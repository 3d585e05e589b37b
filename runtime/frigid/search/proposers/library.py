"""Known structures: the isomers in each library, or the caller's own candidates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rdkit import Chem

from frigid.chemistry import molecules
from frigid.chemistry.adducts import parse_adduct
from frigid.formats.structures import Listed
from frigid.libraries.references import Match, best_matches
from frigid.networks.batching import in_batches
from frigid.networks.requests import is_late, pause
from frigid.scoring.features import Features
from frigid.scoring.known import Hits, Kind, about_list
from frigid.scoring.weights import weigh
from frigid.search.simulating import simulate_proposals
from frigid.search.state import Search

_AT_ONCE = 128  # between two pauses


@dataclass
class Offer:
    """A molecule that a list puts forward, with its names and what the list says of it."""

    molecule: Chem.Mol
    features: Features
    listings: list[Listed] = field(default_factory=list)


async def propose(search: Search) -> None:
    """A compound with a spectrum of this ion is judged by that, and not by being listed."""
    adduct = parse_adduct(search.hypothesis.adduct)
    references = search.known.references_of(search.formula, adduct)
    matches = best_matches(search.spectrum, references)
    await _admit_matches(search, matches)
    with_spectra = {reference.listed.smiles for reference in references}
    for library in search.known.libraries:
        rows = library.isomers(search.formula)
        if library.contents.spectra:
            rows = [row for row in rows if row[0].smiles not in with_spectra]
        if offers := await offers_of((listed, {"prominence": p}) for listed, p in rows):
            about = about_list(library.size, len(offers), library.has_popularity)
            about["has_spectra"] = bool(library.contents.spectra)
            await admit(search, Kind.LIBRARY, offers, about, search.budget.listed, library.name)


async def consider(search: Search, listings: Iterable[Listed]) -> None:
    """Pool and simulate the caller's own candidates."""
    offers = await offers_of((listed, {}) for listed in listings)
    await admit(search, Kind.LIBRARY, offers, {}, search.budget.listed)


async def offers_of(rows: Iterable[tuple[Listed, Features]]) -> dict[str, Offer]:
    """By canonical SMILES. Stereoisomers and salts are one offer, with the best of each feature."""
    offers: dict[str, Offer] = {}
    for i, (listed, features) in enumerate(rows, 1):
        if (molecule := molecules.parse_smiles(listed.smiles)) is not None:
            offer = offers.setdefault(Chem.MolToSmiles(molecule), Offer(molecule, features))
            offer.features = {name: max(offer.features[name], features[name]) for name in features}
            offer.listings.append(listed)
        if i % _AT_ONCE == 0:
            await pause()
            if await is_late():
                break
    return offers


async def screen(search: Search, kind: Kind, offers: Mapping[str, Offer], most: int) -> list[str]:
    """The SMILES of those that look best without a network."""
    weights, scores = search.model.ranker.known[kind].weights, {}
    for batch in in_batches(list(offers), _AT_ONCE):
        described = search.pool.structure_features.of_molecules([offers[s].molecule for s in batch])
        for smiles, features in zip(batch, described, strict=True):
            scores[smiles] = weigh(features | offers[smiles].features, weights)
        await pause()
    return sorted(scores, key=lambda smiles: -scores[smiles])[:most]


async def admit(
    search: Search,
    kind: Kind,
    offers: Mapping[str, Offer],
    about: Features,
    most: int,
    library: str = "",
) -> None:
    """Pool and simulate the best offers. Any that the pool has already are hits as well."""
    chosen = await screen(search, kind, offers, most) if len(offers) > most else list(offers)
    pool, weights = search.pool, search.model.ranker.known[kind].weights
    source = "edit" if kind == Kind.RELATIVE else kind.value
    await pool.add_best([offers[smiles].molecule for smiles in chosen], source, most, weights)
    members = {smiles: offer for smiles, offer in offers.items() if smiles in pool.by_smiles}
    if not members:
        return
    features = {smiles: offer.features for smiles, offer in members.items()}
    search.hits.append(Hits(kind, features, about, library))
    for smiles, offer in members.items():
        search.labels[smiles].listings[kind] += offer.listings
    if not search.budget.published:
        await simulate_proposals(search, [pool.by_smiles[s] for s in chosen if s in members])


async def _admit_matches(search: Search, matches: Mapping[str, Match]) -> None:
    offers = await offers_of((match.listed, match.features) for match in matches.values())
    await admit(search, Kind.SPECTRUM, offers, {}, search.budget.listed)
    for smiles, match in matches.items():
        if match.is_good and smiles in search.labels:
            search.labels[smiles].reference = match.shown()
