"""pLDDT, aligned error and TM-score for the refined model, not the network's own.

The distograms say how likely each true distance is, so they give the expected lDDT of
any structure. That and the network's heads are combined by a fitted `Calibration`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from e2efold.molecule.estimate import DISTANCE_CENTRES, DISTOGRAM_ATOMS, Estimate
from e2efold.molecule.nucleotides import GLYCOSIDIC_N
from e2efold.molecule.structure import Structure
from e2efold.network.interface import Confidence
from e2efold.network.output import LARGEST_ALIGNED_ERROR
from e2efold.scoring.metrics import LDDT_RADIUS, LDDT_TOLERANCES, tm_scale

BIN_WIDTH = np.log(DISTANCE_CENTRES[1] / DISTANCE_CENTRES[0])
NEAR_BINS = int(np.searchsorted(DISTANCE_CENTRES, LDDT_RADIUS)) + 1
LARGE = 120
"""Beyond this length, too few RNAs are held out to tell how size matters."""
TYPICAL = 60
"""The length at which size counts for nothing. The stored weights assume it."""
TYPICAL_SCALE = 3.0
"""The same for the TM-score's d0, in Å."""
SHIFT_PER_MISS = 1.5
"""A residue's shift changes a distance only by the part that lies along it."""
SHARE_LIMITS = (0.02, 0.98)
"""Keep the logits finite."""
NEGLIGIBLE = 0.01
"""Pairs of residues with a smaller chance of being near are skipped, for speed."""


@dataclass(frozen=True)
class Calibration:
    """The weights of each kind of evidence below, fitted on held-out RNAs."""

    plddt: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0, 0.0)
    aligned_error: tuple[float, ...] = (1.0, 0.0)
    ptm: tuple[float, ...] = (0.97, 1.0, 0.1, -0.45)
    """The default suits the weights of release 0.1.0, whose files have none."""

    def confidence(self, estimate: Estimate, structure: Structure) -> Confidence:
        plddt = 100 * expit(plddt_evidence(estimate, structure) @ self.plddt)
        evidence = error_evidence(estimate, structure)
        errors = evidence @ self.aligned_error
        np.fill_diagonal(errors, 0)
        ptm = float(expit(ptm_evidence(evidence) @ self.ptm))
        return Confidence(plddt, errors.clip(0, LARGEST_ALIGNED_ERROR), ptm)


def plddt_evidence(estimate: Estimate, structure: Structure) -> np.ndarray:
    """For each residue, shape (L, 6): one; the logits of its expected lDDT and of the
    head's pLDDT; their means over the RNA; and the RNA's size."""
    shares = [expected_lddt(estimate, structure), estimate.structure.b_factors / 100]
    logits = logit(np.column_stack(shares).clip(*SHARE_LIMITS))
    means = np.broadcast_to(logits.mean(axis=0), logits.shape)
    ones, size = np.ones(len(logits)), np.log(min(len(logits), LARGE) / TYPICAL)
    return np.column_stack([ones, logits, means, size * ones])


def error_evidence(estimate: Estimate, structure: Structure) -> np.ndarray:
    """The head's aligned error, and the expected error of each distance. (L, L, 2)."""
    assert estimate.restraints is not None and estimate.aligned_error is not None
    points = structure.coordinates[:, GLYCOSIDIC_N]
    built = cdist(points, points).clip(max=DISTANCE_CENTRES[-1]).astype(np.float32)
    expected = estimate.restraints.distances.expected_errors(GLYCOSIDIC_N, built)
    return np.stack([estimate.aligned_error, expected], axis=-1)


def ptm_evidence(errors: np.ndarray) -> np.ndarray:
    """From `error_evidence`, shape (4,): one; the logits of two TM-scores; and size.

    The first is AlphaFold's pTM (Jumper et al. 2021). The second takes each residue to
    be as far off as its distances are expected to be.
    """
    scale = tm_scale(len(errors))
    aligned, distances = errors[..., 0], SHIFT_PER_MISS * errors[..., 1].mean(1)
    scores = [
        (scale**2 / (scale**2 + aligned**2)).mean(1).max(),
        (scale**2 / (scale**2 + distances**2)).mean(),
    ]
    return np.r_[
        1, logit(np.clip(scores, *SHARE_LIMITS)), np.log(scale / TYPICAL_SCALE)
    ]


def expected_lddt(estimate: Estimate, structure: Structure) -> np.ndarray:
    """Each residue's lDDT, if the true distances are as the distograms say. (L,)."""
    assert estimate.restraints is not None
    length, distograms = len(structure), estimate.restraints.distances
    kept, counted = np.zeros(length), np.zeros(length)
    for slot in DISTOGRAM_ATOMS:
        near = distograms.chances(slot, NEAR_BINS)
        i, j = np.nonzero(np.triu((near.sum(-1) > NEGLIGIBLE)[distograms.rows], 1))
        cumulative = np.pad(near[distograms.rows[i, j]].cumsum(-1), [(0, 0), (1, 0)])
        points = structure.coordinates[:, slot]
        built = np.linalg.norm(points[i] - points[j], axis=-1)[:, None]
        upper = _chance_below(cumulative, built + LDDT_TOLERANCES)
        lower = _chance_below(cumulative, built - LDDT_TOLERANCES)
        within = _chance_below(cumulative, np.full_like(built, LDDT_RADIUS))
        for end in (i, j):
            kept += np.bincount(end, (upper - lower).mean(axis=1), length)
            counted += np.bincount(end, within[:, 0], length)
    return kept / counted.clip(min=1e-6)


def _chance_below(cumulative: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """That the true distance is under both `distances` (n, k) and the lDDT radius."""
    lowest = DISTANCE_CENTRES[0] * np.exp(-BIN_WIDTH / 2)
    place = np.log(distances.clip(lowest, LDDT_RADIUS) / lowest) / BIN_WIDTH
    edge = place.astype(int)
    below, above = (np.take_along_axis(cumulative, edge + k, axis=1) for k in (0, 1))
    return below + (above - below) * (place - edge)
