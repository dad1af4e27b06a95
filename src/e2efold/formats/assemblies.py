"""Which chains of a structure are one molecule, and which are only further copies."""

from collections import Counter

import numpy as np

from e2efold.molecule.nucleotides import C1, WATSON_CRICK_N
from e2efold.molecule.pairs import CAN_PAIR
from e2efold.molecule.structure import Structure

PAIRED_DISTANCE = 3.9
"""Between the Watson-Crick nitrogens of a pair, wobble included, in Å."""
STACKED_SUGARS = 8.0
"""The C1' atoms of a pair are 10.5 Å apart, and those of stacked bases under this."""
FEWEST_JOINING_PAIRS = 3
DIMER_SHARE = 0.25
"""Copies are a true dimer if this share of a chain's paired bases join them. Kissing
hairpins have 30%; a crystal's contacts, or a duplex's sticky ends, have less."""
COPY_SHARE = 0.8
"""A copy may lack residues that were not seen, but has this share of them."""


def assemblies(structure: Structure) -> list[np.ndarray]:
    """The residues of each set of chains that base pairs hold together."""
    chains, owner = structure.sequence.chains, structure.sequence.chain_index
    if len(chains) == 1:
        return [np.arange(len(structure))]
    ends = owner[pair_contacts(structure)]
    paired = np.bincount(ends.ravel(), minlength=len(chains))
    links = Counter((a, b) for a, b in ends.tolist() if a != b)
    group = np.arange(len(chains))

    def share(link: tuple[int, int]) -> float:
        return links[link] / min(paired[link[0]], paired[link[1]])

    for a, b in sorted(links, key=share, reverse=True):
        if links[a, b] < FEWEST_JOINING_PAIRS or group[a] == group[b]:
            continue
        here, there = (
            [chains[k] for k in np.flatnonzero(group == group[c])] for c in (a, b)
        )
        if share((a, b)) >= DIMER_SHARE or not are_copies(here, there):
            group[group == group[a]] = group[b]
    return [np.flatnonzero(group[owner] == k) for k in dict.fromkeys(group)]


def without_copies(structure: Structure) -> list[tuple[np.ndarray, list[np.ndarray]]]:
    """The residues of each distinct assembly at its fullest, and of its copies."""
    kinds: list[list[np.ndarray]] = []
    chains = {}
    for members in assemblies(structure):
        own = chains[members[0]] = list(structure.select(members).sequence.chains)
        for kind in kinds:
            if are_copies(chains[kind[0][0]], own):
                kind.append(members)
                break
        else:
            kinds.append([members])
    ranked = (sorted(kind, key=len, reverse=True) for kind in kinds)
    return [(first, copies) for first, *copies in ranked]


def are_copies(first: list[str], second: list[str]) -> bool:
    """Whether two sets of chains are the same, in any order."""
    unmatched = list(second)
    for chain in first:
        twin = next((other for other in unmatched if _is_copy(chain, other)), None)
        if twin is None:
            return False
        unmatched.remove(twin)
    return not unmatched


def pair_contacts(structure: Structure) -> np.ndarray:
    """Complementary bases (i < j) whose edges meet, unstacked. Shape (n, 2)."""
    from scipy.spatial import KDTree  # slow to import, and a sequence does without

    edges, codes = structure.coordinates[:, WATSON_CRICK_N], structure.sequence.codes
    seen = np.flatnonzero(np.isfinite(edges[:, 0]))
    near = KDTree(edges[seen]).query_pairs(PAIRED_DISTANCE, output_type="ndarray")
    i, j = seen[near].T
    sugars = structure.coordinates[:, C1]
    stacked = np.linalg.norm(sugars[i] - sugars[j], axis=-1) < STACKED_SUGARS
    return seen[near][CAN_PAIR[codes[i], codes[j]] & ~stacked]


def _is_copy(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    letters = iter(long)
    return len(short) >= COPY_SHARE * len(long) and all(c in letters for c in short)
