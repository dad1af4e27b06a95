"""One estimate of a long RNA, from those of its domains and perhaps of the whole."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from e2efold.molecule.estimate import (
    DISTANCE_CENTRES,
    DISTOGRAM_ATOMS,
    TORSION_CENTRES,
    Distograms,
    Estimate,
    Restraints,
)
from e2efold.molecule.interactions import Pair
from e2efold.molecule.nucleotides import C1, SLOTS, TORSIONS
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.network.compact.domains import Domain
from e2efold.network.output import LARGEST_ALIGNED_ERROR
from e2efold.scoring.superposition import superpose

WHOLE_WEIGHT = 1.0
"""Of the pass over the whole RNA, beside the middle of a domain."""
VAGUE = 0.4
"""The spread of the logarithm of a distance that no pass has seen."""
APART = 40.0
"""In Å: the least that is assumed between residues that no domain joins."""


def stitched(
    sequence: RnaSequence, whole: Estimate | None, parts: list[tuple[Domain, Estimate]]
) -> Estimate:
    """Weighted means, of logarithms for the distributions. `whole` is overwritten."""
    weights = np.full((len(sequence),) * 2, WHOLE_WEIGHT if whole else 0, np.float32)
    total = whole or _vague(_laid_together(sequence, parts), [d for d, _ in parts])
    restraints, errors = total.restraints, total.aligned_error
    assert restraints is not None and errors is not None
    table = restraints.distances.table
    chances: Counter[Pair] = Counter()
    chances.update({pair: WHOLE_WEIGHT * own for pair, own in restraints.noncanonical})
    for domain, part in parts:
        assert part.restraints is not None and part.aligned_error is not None
        here, there = domain.residues, domain.places
        block, own = np.ix_(here, here), np.ix_(there, there)
        added = np.outer(domain.weights, domain.weights)
        weights[block] += added
        shares = added / weights[block]
        i, j = np.triu_indices(len(here))
        rows = restraints.distances.rows[here[i], here[j]]
        for old, new in zip(
            table, part.restraints.distances.between(there[i], there[j]), strict=True
        ):
            old[rows] = _mixed(old.take(rows, 0), new, shares[i, j, None])
        for old, new in [
            (total.pair_probabilities, part.pair_probabilities),
            (errors, part.aligned_error),
        ]:
            old[block] = _mixed(old[block], new[own], shares)
        share, torsions, plddt = (
            shares.diagonal(),
            restraints.torsions,
            total.structure.b_factors,
        )
        mixed = _mixed(
            torsions[here], part.restraints.torsions[there], share[:, None, None]
        )
        torsions[here] = log_softmax(mixed, -1)
        plddt[here] = _mixed(plddt[here], part.structure.b_factors[there], share)
        index = {place: k for k, place in enumerate(there.tolist())}
        for pair, chance in part.restraints.noncanonical:
            if pair.i in index and pair.j in index:
                a, b = index[pair.i], index[pair.j]
                chances[pair.between(int(here[a]), int(here[b]))] += (
                    added[a, b] * chance
                )
    for atom in table:
        atom -= np.log(np.exp(atom).sum(-1, keepdims=True))
    means = tuple((pair, own / weights[pair[:2]]) for pair, own in chances.items())
    return replace(total, restraints=replace(restraints, noncanonical=means))


def _mixed(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> np.ndarray:
    return old + share * (new - old)


def _laid_together(
    sequence: RnaSequence, parts: list[tuple[Domain, Estimate]]
) -> Structure:
    """Each domain's atoms, superposed on those that are placed before it."""
    atoms = np.full((len(sequence), SLOTS, 3), np.nan)
    placed, waiting = np.zeros(len(sequence), bool), list(parts)
    while waiting:
        overlaps = [placed[domain.residues].sum() for domain, _ in waiting]
        domain, part = waiting.pop(int(np.argmax(overlaps)))
        own, shared = part.structure.coordinates[domain.places], placed[domain.residues]
        if shared.any():
            rotation, shift = superpose(own[shared], atoms[domain.residues[shared]])
            own = own @ rotation.T + shift
        elif placed.any():
            own[..., 0] += np.nanmax(atoms[..., 0]) - np.nanmin(own[..., 0]) + APART
        atoms[domain.residues[~shared]], placed[domain.residues] = own[~shared], True
    structure = Structure.from_coordinates(sequence, atoms)
    return replace(structure, b_factors=np.zeros(len(sequence)))


def _vague(structure: Structure, domains: list[Domain]) -> Estimate:
    """An estimate that knows the distances of a structure roughly, and nothing else.

    Only the pairs of residues that share a domain have distograms of their own.
    """
    length, logs = len(structure), np.log(DISTANCE_CENTRES)
    shared = log_softmax(-0.5 * ((logs - logs[:, None]) / VAGUE) ** 2, -1)
    points = structure.coordinates[:, C1]
    rows = np.searchsorted(DISTANCE_CENTRES[:-1], cdist(points, points).clip(APART))
    seen = np.zeros((length, length), bool)
    for domain in domains:
        seen[np.ix_(domain.residues, domain.residues)] = True
    i, j = np.nonzero(np.triu(seen))
    rows[i, j] = rows[j, i] = len(shared) + np.arange(len(i))
    table = np.zeros((len(DISTOGRAM_ATOMS), rows.max() + 1, len(logs)), np.float32)
    table[:, : len(shared)] = shared
    torsions = np.zeros((length, len(TORSIONS), len(TORSION_CENTRES)), np.float32)
    return Estimate(
        structure,
        np.zeros((length, length), np.float32),
        Restraints(Distograms(table, rows), torsions),
        np.full((length, length), LARGEST_ALIGNED_ERROR, np.float32),
    )
