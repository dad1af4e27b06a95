"""The examiner's last word on each pose, and on which poses are neighbours.

The weights here are logistic regressions, fitted on simulated maps of the tuning RNAs.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import expit, softmax
from torch import Tensor
from torch.nn.functional import logsigmoid

from e2efold.cryoem.reader.examiner import Examiner, Viewpoints
from e2efold.cryoem.reader.poses import (
    points_from,
    poses_from,
    poses_within,
    squared_up,
)
from e2efold.cryoem.reader.reading import CLAIMED, examine
from e2efold.cryoem.sightings import (
    NEXT,
    NEXT_PHOSPHATE,
    PARTNER,
    PHOSPHATE,
    PREVIOUS,
    Sightings,
)

STEP_SPAN, PAIR_SPAN = (3.0, 11.0), (7.5, 13.0)
"""From C1' to C1', in Å, with room for the reader's errors."""
STEP_WEIGHTS = (3.73, 0.13, -0.69)
"""A constant; how well each expects the other; the Å between their two phosphates."""
PAIR_WEIGHTS = (-0.31, 0.2, 0.15)
"""A constant; how well each expects the other; the log-chance that both are paired."""
REAL_WEIGHTS = (-0.3, 0.6, 0.88, 0.61, 1.04)
"""For the rows of `realness_signs`."""
LEAST_LINK, LEAST_KEPT = 0.004, 0.012
SHAKE = (0.3, 0.08, 0.08)
"""Of a place in Å and of the axes: about the errors of a settled pose."""
LINK_BATCH = 2**16


def sightings_at(
    examiner: Examiner, viewpoints: Viewpoints, poses: Tensor, corner: np.ndarray
) -> Sightings:
    """For poses in voxels of a volume whose first voxel lies at `corner`."""
    verdict = examine(examiner, viewpoints, poses)
    own = poses_from(poses, verdict.own.likeliest())
    landmarks = points_from(poses, verdict.landmarks)
    tree = KDTree(own[:, 0].cpu().numpy())
    near = tree.query_pairs(PAIR_SPAN[1], output_type="ndarray")
    a, b = torch.from_numpy(np.concatenate([near, near[:, ::-1]])).to(own.device).T
    apart = (own[a, 0] - own[b, 0]).norm(dim=1)

    def expects(kind: int, i: Tensor, j: Tensor) -> Tensor:
        return verdict.neighbours[i, kind].log_density(poses_within(poses[i], own[j]))

    def step_signs(i: Tensor, j: Tensor) -> list[Tensor]:
        gap = (landmarks[i, NEXT_PHOSPHATE] - landmarks[j, PHOSPHATE]).norm(dim=1)
        return [expects(NEXT, i, j) + expects(PREVIOUS, j, i), gap]

    def pair_signs(i: Tensor, j: Tensor) -> list[Tensor]:
        paired = logsigmoid(verdict.has[i, PARTNER]) + logsigmoid(
            verdict.has[j, PARTNER]
        )
        return [expects(PARTNER, i, j) + expects(PARTNER, j, i), paired]

    def links(
        among: Tensor, signs: Callable[..., list[Tensor]], weights: tuple[float, ...]
    ) -> csr_array:
        i, j = a[among], b[among]
        batches = zip(i.split(LINK_BATCH), j.split(LINK_BATCH), strict=True)
        found = torch.cat([torch.stack(signs(*batch), 1) for batch in batches])
        chances = (weights[0] + found @ found.new_tensor(weights[1:])).sigmoid()
        kept = chances > LEAST_LINK
        rows, columns, values = (x[kept].cpu().numpy() for x in (i, j, chances))
        return csr_array((values, (rows, columns)), (len(poses),) * 2)

    steps = links(
        (apart > STEP_SPAN[0]) & (apart < STEP_SPAN[1]), step_signs, STEP_WEIGHTS
    )
    pairs = links((apart > PAIR_SPAN[0]) & (a < b), pair_signs, PAIR_WEIGHTS)
    placed = own.cpu().numpy()
    placed[:, 0] += corner
    return Sightings(
        placed,
        verdict.real.sigmoid().cpu().numpy(),
        verdict.deoxy.sigmoid().cpu().numpy(),
        verdict.bases.exp().cpu().numpy(),
        verdict.has.sigmoid().cpu().numpy(),
        landmarks.cpu().numpy() + corner.astype(np.float32),
        verdict.landmark_spreads.cpu().numpy(),
        steps,
        csr_array(pairs + pairs.T),
    )


def with_second_opinion(
    sightings: Sightings, examiner: Examiner, viewpoints: Viewpoints, corner: np.ndarray
) -> Sightings:
    """Average each base's log-odds with those of other looks, slightly shaken."""
    device, generator = viewpoints.levels[0].device, torch.Generator().manual_seed(0)
    poses = torch.tensor(sightings.poses)
    poses[:, 0] -= torch.from_numpy(corner)
    opinions = [np.log(sightings.bases + 1e-9)]
    for _ in range(2):
        noise = (
            torch.randn(poses.shape, generator=generator) * torch.tensor(SHAKE)[:, None]
        )
        verdict = examine(examiner, viewpoints, squared_up(poses + noise).to(device))
        opinions.append(verdict.bases.cpu().numpy())
    return replace(sightings, bases=softmax(np.mean(opinions, 0), axis=1))


def in_company(sightings: Sightings) -> Sightings:
    """Without the sightings that those around them make implausible."""
    return sightings.select(
        expit(REAL_WEIGHTS @ realness_signs(sightings)) > LEAST_KEPT
    )


def realness_signs(sightings: Sightings) -> np.ndarray:
    """A constant, and the beliefs in it, a better rival and its neighbours. (5, n)."""
    real, steps = sightings.real, sightings.steps.tocoo()
    a, b = KDTree(sightings.sugars).query_pairs(CLAIMED, output_type="ndarray").T
    rival, after, before = np.zeros((3, len(real)))
    np.maximum.at(
        rival, np.where(real[a] < real[b], a, b), np.maximum(real[a], real[b])
    )
    np.maximum.at(after, steps.row, steps.data * real[steps.col])
    np.maximum.at(before, steps.col, steps.data * real[steps.row])
    joined = (after + 0.03) * (before + 0.03)
    return np.log(
        [
            np.exp(np.ones(len(real))),
            real + 1e-4,
            1 / (1.01 - real),
            1.01 - rival,
            joined,
        ]
    )
