"""Drawing base pairs on an open structure."""

from dataclasses import replace

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.metrics import pair_scores
from e2efold.viewer.card import Card
from e2efold.viewer.chains import Chains
from e2efold.viewer.host import OpenStructure, Rung

PAIR_LEGEND = (
    "Green pairs are in the structure, red ones are not, and grey ones were missed."
)


def draw_own(card: Card, structure: OpenStructure) -> None:
    """Draw the pairs of a structure's own card."""
    structure.draw_pairs(_rungs(card, dict.fromkeys(card.pairs.pairs, "formed")))


def judged(card: Card, chains: Chains) -> Card:
    """Draw and score predicted pairs. Only residues with atoms can tell a right one."""
    native = chains.read()
    actual = _renumbered(find_base_pairs(native), native, card)
    seen = set(native.residue_ids)
    predicted = [
        pair for pair in card.pairs.pairs if {card.residue_ids[i] for i in pair} <= seen
    ]
    kinds = dict.fromkeys(actual.pairs, "missed")
    kinds |= {pair: "confirmed" if pair in kinds else "absent" for pair in predicted}
    chains.structure.draw_pairs(_rungs(card, kinds))
    scores = pair_scores(BasePairs.from_pairs(actual.length, predicted), actual)
    shares = f"precision {scores.precision:.2f}, recall {scores.recall:.2f}"
    rows = [
        ("Native", f"{chains.label}, {len(actual.pairs)} base pairs"),
        ("Scores", f"{shares}, F1 {scores.f1:.2f}"),
    ]
    notes = [PAIR_LEGEND]
    if unseen := len(card.pairs.pairs) - len(predicted):
        notes.append(f"{unseen} pairs involve missing residues and are not scored.")
    return replace(card, report=card.report.extended(rows, notes))


def _renumbered(pairs: BasePairs, native: Structure, card: Card) -> BasePairs:
    """A native's pairs, by the places of its residues in a card's full sequence."""
    places = {residue: place for place, residue in enumerate(card.residue_ids)}
    ends = ([native.residue_ids[i] for i in pair] for pair in pairs.pairs)
    known = ([places[a], places[b]] for a, b in ends if a in places and b in places)
    return BasePairs.from_pairs(len(card.sequence), known)


def _rungs(card: Card, kinds: dict[tuple[int, int], str]) -> list[Rung]:
    ids = card.residue_ids
    return [Rung(ids[i], ids[j], kind) for (i, j), kind in kinds.items()]
