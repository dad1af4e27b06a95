"""How good a thread is: an array (L,) of each residue's sighting, or `UNPLACED`.

Scores are in nats, against leaving every residue unplaced.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.spatial import KDTree

from e2efold.cryoem.sightings import (
    NEXT,
    NEXT_PHOSPHATE,
    PARTNER,
    PHOSPHATE,
    PREVIOUS,
    Sightings,
)
from e2efold.cryoem.subject import Subject
from e2efold.molecule.sequence import RnaSequence

UNPLACED = -1
W = dict(
    placed=1.8,
    real=1.0,
    sure=0.2,
    base=1.0,
    paired=0.5,
    gpaired=1.0,
    step=1.0,
    gap=4.0,
    brk=2.0,
    long=1.5,
    coil=1.0,
    end=2.0,
    wc=0.4,
    gu=-0.5,
    mis=-2.8,
    pred=2.7,
    given=4.6,
    loose=0.5,
    trust=0.5,
    floor=-3.2,
)
SWAPPED = 0.6
SHARED = 12.0
WIDEST_PAIR = 14.0
REACH = 7.0
"""In Å: the furthest that one residue takes a chain, from phosphate to phosphate."""


@dataclass(frozen=True, eq=False)
class Score:
    """Of the threads of one sequence through one map's sightings."""

    sightings: Sightings
    sequence: RnaSequence
    residues: np.ndarray
    """For residue i at sighting a, shape (L, n)."""
    affinity: np.ndarray
    """How much likelier a pair in the map is if it is i with j, shape (L, L)."""
    overlaps: csr_array
    """1 where two sightings cannot both be real, and on the diagonal."""
    loose_ends: np.ndarray
    """For leaving a sighting with no next residue, and no previous. Shape (2, n)."""
    given: np.ndarray
    """The user's pairs, shape (m, 2)."""

    @classmethod
    def of(cls, sightings: Sightings, subject: Subject) -> Self:
        sequence, given = subject.sequence, subject.pairs_given
        pairs = subject.pair_probabilities
        real = sightings.real * (1 - 0.9 * sightings.deoxy)
        bases = np.log(np.exp(W["floor"]) + 4 * sightings.bases.T) - np.log1p(
            np.exp(W["floor"])
        )
        residues = (
            W["placed"] + W["real"] * np.log(real) - W["sure"] * np.log(1.02 - real)
        )
        residues = residues + W["base"] * bases[sequence.codes]
        paired = pairs.sum(1).clip(0, 1)[:, None]
        paired = 0.2 + (0.77 if given else 0.7) * paired
        seen = sightings.has[:, PARTNER]
        agreement = paired * seen / 0.6 + (1 - paired) * (1 - seen) / 0.4
        residues += (W["gpaired"] if given else W["paired"]) * np.log(agreement)

        kinds = np.full((4, 4), W["mis"])
        kinds[[0, 1, 2, 3], [3, 2, 1, 0]] = W["wc"]
        kinds[[2, 3], [3, 2]] = W["gu"]
        affinity = np.exp(kinds)[np.ix_(sequence.codes, sequence.codes)]
        if given:
            free = 1 - pairs.sum(1).clip(0, 1)
            affinity = affinity * (0.05 + 0.95 * np.outer(free, free))
            affinity += np.exp(W["given"]) * pairs
        else:
            affinity += np.exp(W["pred"]) * _between_any_copies(pairs, sequence)
        trust = diags_array(sightings.real ** W["trust"])
        sightings = replace(sightings, pairs=csr_array(trust @ sightings.pairs @ trust))
        unpaired = list(subject.unpaired)
        affinity[unpaired] = affinity[:, unpaired] = np.exp(W["mis"])

        tree = KDTree(sightings.sugars)
        near = tree.sparse_distance_matrix(tree, 3.3, output_type="ndarray")
        overlaps = csr_array(
            (np.ones(len(near), np.float32), (near["i"], near["j"])), (len(real),) * 2
        )
        loose = np.log(0.05 + 1 - sightings.has[:, [NEXT, PREVIOUS]].T) * W["loose"]
        return cls(
            sightings,
            sequence,
            residues.astype(np.float32),
            affinity.astype(np.float32),
            overlaps,
            loose,
            np.argwhere(np.triu(pairs) > 0.5) if given else np.empty((0, 2), int),
        )

    def gaps(
        self, a: np.ndarray, b: np.ndarray, missing: np.ndarray | int
    ) -> np.ndarray:
        """For going from sightings a to b by way of `missing` unplaced residues."""
        marks = self.sightings.landmarks
        span = np.linalg.norm(marks[a, NEXT_PHOSPHATE] - marks[b, PHOSPHATE], axis=-1)
        missing = np.asarray(missing)
        coil = W["coil"] * 0.5 * span**2 / (2 + 30 * missing) + W["long"] * np.log(
            np.maximum(missing, 1)
        )
        taut = 0.5 * (span - REACH * missing - 1).clip(0) ** 2
        loose = self.loose_ends[0, a] + self.loose_ends[1, b]
        return 0.5 * loose - W["gap"] - W["brk"] * (missing == 0) - coil - taut

    def joints(self, thread: np.ndarray) -> np.ndarray:
        """For reaching each placed residue from the one before, shape (L,)."""
        placed = np.flatnonzero(thread != UNPLACED)
        joints, at = np.zeros(len(thread)), thread[placed]
        if not len(placed):
            return joints
        linked = np.append(False, np.append(self.sequence.linked, False))
        same = np.diff(self.sequence.chain_index[placed]) == 0
        a, b, missing = at[:-1][same], at[1:][same], np.diff(placed)[same] - 1
        if len(a):
            steps = W["step"] * np.log(
                self.sightings.steps[a, b] * (missing == 0) + 1e-30
            )
            joints[placed[1:][same]] = np.maximum(steps, self.gaps(a, b, missing))
        first, last = np.append(True, ~same), np.append(~same, True)
        joints[placed[first]] += (
            self.loose_ends[1, at[first]] - W["end"] * linked[placed[first]]
        )
        joints[placed[last]] += (
            self.loose_ends[0, at[last]] - W["end"] * linked[placed[last] + 1]
        )
        return joints

    def links(self, thread: np.ndarray, matrix: csr_array) -> tuple[np.ndarray, ...]:
        """The residues i != j whose sightings have an entry in `matrix`, and it."""
        placed = np.flatnonzero(thread != UNPLACED)
        found = matrix[thread[placed]][:, thread[placed]].tocoo()
        other = found.row != found.col
        return placed[found.row[other]], placed[found.col[other]], found.data[other]

    def shares(self, thread: np.ndarray) -> np.ndarray:
        """Each residue's part of the score, shape (L,)."""
        length = len(thread)
        own = self.residues[np.arange(length), thread] * (thread != UNPLACED)
        i, j, chance = self.links(thread, self.sightings.pairs)
        pairs = np.bincount(i, np.log1p(chance * (self.affinity[i, j] - 1)), length)
        return own + self.joints(thread) + (pairs - SHARED * self.conflicts(thread)) / 2

    def conflicts(self, thread: np.ndarray) -> np.ndarray:
        """With how many others each residue shares its place, or breaks a given pair."""
        count = np.bincount(self.links(thread, self.overlaps)[0], minlength=len(thread))
        ends = self.given[(thread[self.given] != UNPLACED).all(1)]
        spans = np.linalg.norm(
            np.subtract(*self.sightings.sugars[thread[ends.T]]), axis=-1
        )
        count[ends[spans > WIDEST_PAIR]] += 1
        return count

    def __call__(self, thread: np.ndarray) -> float:
        return float(self.shares(thread).sum())


def _between_any_copies(pairs: np.ndarray, sequence: RnaSequence) -> np.ndarray:
    """A stem predicted within a chain may form between two copies, and vice versa."""
    kinds, pooled = sequence.equivalents, np.zeros_like(pairs)
    i, j = np.nonzero(pairs > 0.01)
    np.maximum.at(pooled, (kinds[i], kinds[j]), pairs[i, j])
    return np.maximum(pairs, SWAPPED * pooled[np.ix_(kinds, kinds)])
