"""Tying the user's restraints to atoms, and refusing those that no model can meet."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist

from e2efold.errors import InputError
from e2efold.formats.residues import OTHER_ATOM_NAMES
from e2efold.formats.restraints import RestraintSource, read_restraints
from e2efold.molecule.chemistry import IDEAL_NUCLEOTIDES
from e2efold.molecule.nucleotides import ATOM_NAMES, C4, SLOTS
from e2efold.molecule.restraints import OUTSIDE, TOLERANCE, AtomId, Ranges, Restraint
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import ResidueId
from e2efold.scoring.chemistry import CLOSEST_CONTACT
from e2efold.scoring.labels import listed

LONGEST_STEP = 7.0
"""In Å: the furthest that one residue takes a chain, from C4' to C4'."""
ARMS = np.linalg.norm(
    IDEAL_NUCLEOTIDES[:, :, :SLOTS] - IDEAL_NUCLEOTIDES[:, :, [C4]], axis=-1
).max(1)
"""From C4' to each atom, by base code and slot."""

Finder = Callable[[AtomId], tuple[AtomId, np.ndarray] | None]
"""Gives the full name and the place of an atom that stays where it is."""


def read_ranges(
    source: RestraintSource | None,
    sequence: RnaSequence,
    residue_ids: Sequence[ResidueId],
    kept: Finder = lambda _atom: None,
) -> Ranges | None:
    """Ends count as the model is numbered: from 1 in each chain, for a sequence."""
    if source is None:
        return None
    stated, ends = [], []
    for one in read_restraints(source):
        first, second = (_tied(end, sequence, residue_ids, kept) for end in one[:2])
        if first[0] == second[0]:
            raise InputError(f"The restraint {one} joins an atom to itself.")
        stated.append(Restraint(first[0], second[0], one.least, one.most))
        ends += [first[1:], second[1:]]
    residues, slots, places = (np.array(part) for part in zip(*ends, strict=True))
    ranges = Ranges(
        tuple(stated),
        residues.reshape(-1, 2),
        slots.reshape(-1, 2),
        places.reshape(-1, 2, 3),
    )
    check_possible(ranges, sequence)
    return ranges


def is_named(end: AtomId, residue: ResidueId) -> bool:
    """Whether an end may mean this residue."""
    return end[1:3] == residue[1:] and end.chain in (None, residue.chain)


def _tied(
    end: AtomId, sequence: RnaSequence, ids: Sequence[ResidueId], kept: Finder
) -> tuple[AtomId, int, int, np.ndarray]:
    if outside := kept(end):
        return outside[0], OUTSIDE, 0, outside[1]
    found = [i for i, id_ in enumerate(ids) if is_named(end, id_)]
    if not found:
        raise InputError(f"A restraint names {end}, but there is no such residue.")
    if found[1:]:
        chains = listed([ids[i].chain for i in found])
        raise InputError(f"A restraint names {end}: say which chain, of {chains}.")
    (i,) = found
    letter, name = sequence.letters[i], OTHER_ATOM_NAMES.get(end.atom, end.atom)
    if name not in ATOM_NAMES[letter]:
        raise InputError(f"A restraint names {end}, but {letter} has no such atom.")
    return AtomId(*ids[i], name), i, ATOM_NAMES[letter].index(name), np.full(3, np.nan)


def check_possible(ranges: Ranges, sequence: RnaSequence) -> None:
    """No least distance may exceed a path of greatest ones (Crippen and Havel 1988).

    A path runs along restraints, along a chain, or between atoms that stay in place.
    """
    names = [end for one in ranges.stated for end in one[:2]]
    atoms = list(dict.fromkeys(names))
    node = {name: k for k, name in enumerate(atoms)}
    ends = np.array([node[name] for name in names]).reshape(-1, 2)
    firsts = np.unique(ends, return_index=True)[1]
    residues, slots = ranges.residues.ravel()[firsts], ranges.slots.ravel()[firsts]
    places = ranges.places.reshape(-1, 3)[firsts]

    arms, chains = ARMS[sequence.codes[residues], slots], sequence.chain_index[residues]
    along = LONGEST_STEP * abs(residues[:, None] - residues) + arms[:, None] + arms
    inside = residues != OUTSIDE
    upper = np.where(
        (chains[:, None] == chains) & inside & inside[:, None], along, np.inf
    )
    apart = cdist(places, places)
    upper = np.fmin(upper, apart)
    by_restraint = {}
    for one, (a, b) in zip(ranges.stated, ends.tolist(), strict=True):
        if one.most + TOLERANCE < CLOSEST_CONTACT and inside[[a, b]].any():
            raise InputError(f"The restraint {one} is shorter than atoms can touch.")
        if one.most < upper[a, b] and inside[[a, b]].any():
            upper[a, b] = upper[b, a] = one.most
            by_restraint[a, b] = by_restraint[b, a] = one

    graph = csgraph_from_dense(upper, null_value=np.inf)
    lengths, before = shortest_path(graph, return_predecessors=True)

    def path(a: int, b: int) -> str:
        causes = []
        while (step := int(before[a, b])) >= 0:
            fixed = not inside[[step, b]].any()
            between = f"between {atoms[step]} and {atoms[b]}"
            default = f"the {'kept atoms' if fixed else 'chain'} {between}"
            causes.append(str(by_restraint.get((step, b), default)))
            b = step
        return listed(causes[::-1])

    for one, (a, b) in zip(ranges.stated, ends.tolist(), strict=True):
        if inside[[a, b]].any() and one.least > lengths[a, b] + TOLERANCE:
            raise InputError(
                f"The restraint {one} cannot be met: its ends are held within "
                f"{lengths[a, b]:.1f} Å by {path(a, b)}."
            )
    for a, b in np.argwhere(apart > lengths + TOLERANCE)[:1].tolist():
        raise InputError(
            f"The restraints cannot be met: {atoms[a]} and {atoms[b]} are kept "
            f"{apart[a, b]:.1f} Å apart, but would be held within "
            f"{lengths[a, b]:.1f} Å by {path(a, b)}."
        )
