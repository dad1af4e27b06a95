"""Cutting a long RNA into overlapping domains, of a size that the network knows well.

A junction is predicted better alone than among hundreds of other residues, and the
time grows with the length, not with its square.
"""

from dataclasses import dataclass, replace

import numpy as np

from e2efold.molecule.pairs import UNPAIRED, BasePairs
from e2efold.molecule.restraints import OUTSIDE, Ranges
from e2efold.molecule.sequence import CHAIN_SEPARATOR, RnaSequence
from e2efold.molecule.steps import fewest_steps
from e2efold.network.interface import Evidence

SIZE = 110
"""The most residues of the RNA that a domain holds."""
TOGETHER = 7
"""Residues that are this few links and pairs apart should meet in some domain."""
FEWEST_NEW = 40
"""A domain in which fewer of them meet for the first time is not worth its pass."""
CAP = "UUCG"
"""Closes a helix that is cut."""
RIM = 4
"""Within so many steps of a cut, a residue lacks neighbours, and so counts less."""
CENTRE_EVERY = 3


@dataclass(frozen=True, eq=False)
class Domain:
    """A part of an RNA, as an RNA of its own."""

    residues: np.ndarray
    """In the whole, ascending. Shape (n,)."""
    places: np.ndarray
    """The same in `evidence`, which has caps too."""
    weights: np.ndarray
    """From 0 at a cut to 1."""
    evidence: Evidence


def domains(evidence: Evidence, pairs: BasePairs) -> list[Domain]:
    """Enough to hold every residue with its neighbours along `pairs` and the chain."""
    steps = fewest_steps(evidence.sequence.linked, pairs).astype(np.float32)
    partners = np.where(pairs.partners == UNPAIRED, range(len(steps)), pairs.partners)
    reach = np.minimum(steps, steps[:, partners])
    balls = reach < np.partition(reach, SIZE, axis=1)[:, [SIZE]]
    unmet, covered = (steps <= TOGETHER).astype(np.float32), np.zeros(len(steps), bool)
    tried = balls[::CENTRE_EVERY]
    chosen: list[Domain] = []
    while True:
        gains = ((tried.astype(np.float32) @ unmet) * tried).sum(1)
        if gains.max() >= FEWEST_NEW:
            ball = tried[gains.argmax()]
        elif not covered.all():
            ball = balls[covered.argmin()] | (np.arange(len(steps)) == covered.argmin())
        else:
            return chosen
        unmet[np.ix_(ball, ball)], covered[ball] = 0, True
        weights = steps[np.ix_(ball, ~ball)].min(1).clip(max=RIM) / RIM
        chosen.append(_domain(evidence, pairs, np.flatnonzero(ball), weights))


def _domain(
    evidence: Evidence, pairs: BasePairs, residues: np.ndarray, weights: np.ndarray
) -> Domain:
    sequence, before, after = evidence.sequence, residues[:-1], residues[1:]
    joined = (after == before + 1) & sequence.linked[before]
    capped = (after > before + 1) & (pairs.partners[before] == after)
    joints = np.select([joined, capped], ["", CAP], CHAIN_SEPARATOR)
    text = "".join(
        map(str.__add__, ["", *joints], (sequence.letters[k] for k in residues))
    )
    places = np.arange(len(residues)) + len(CAP) * np.r_[0, capped.cumsum()]

    assert evidence.pair_probabilities is not None
    probabilities = np.zeros((places[-1] + 1,) * 2, np.float32)
    own = evidence.pair_probabilities[np.ix_(residues, residues)]
    probabilities[np.ix_(places, places)] = own
    ranges = evidence.ranges and _within(evidence.ranges, residues, places)
    part = Evidence(
        RnaSequence.from_string(text),
        probabilities,
        evidence.pairs_given,
        ranges=ranges,
    )
    return Domain(residues, places, weights, part)


def _within(ranges: Ranges, residues: np.ndarray, places: np.ndarray) -> Ranges:
    """As the network is told them: one with an end elsewhere is no longer inside."""
    at = np.searchsorted(residues, ranges.residues).clip(max=len(residues) - 1)
    moved = np.where(residues[at] == ranges.residues, places[at], OUTSIDE)
    return replace(ranges, residues=moved)
