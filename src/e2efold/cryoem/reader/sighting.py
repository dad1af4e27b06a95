"""The examiner's last word on each pose, and on which poses are neighbours."""

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.functional import logsigmoid

from e2efold.cryoem.reader.examiner import Examiner, Viewpoints
from e2efold.cryoem.reader.poses import points_from, poses_from, poses_within
from e2efold.cryoem.reader.reading import examine
from e2efold.cryoem.sightings import (
    NEXT,
    NEXT_PHOSPHATE,
    PARTNER,
    PHOSPHATE,
    PREVIOUS,
    Sightings,
)

FURTHEST_STEP, PAIR_SPAN = 11.0, (7.5, 13.0)
"""From C1' to C1', in Å, with room for the reader's errors."""
STEP_WEIGHTS = (0.13, -0.69, 3.73)
PAIR_WEIGHTS = (0.2, 0.15, -0.31)
LEAST_LINK = 0.004


def sightings_at(
    examiner: Examiner, viewpoints: Viewpoints, poses: Tensor, corner: np.ndarray
) -> Sightings:
    """For poses in voxels of a volume whose first voxel lies at `corner`."""
    verdict = examine(examiner, viewpoints, poses)
    own = poses_from(poses, verdict.own.likeliest())
    landmarks = points_from(poses, verdict.landmarks)
    near = KDTree(own[:, 0].cpu().numpy()).query_pairs(
        PAIR_SPAN[1], output_type="ndarray"
    )
    a, b = torch.from_numpy(np.concatenate([near, near[:, ::-1]])).to(own.device).T
    apart = (own[a, 0] - own[b, 0]).norm(dim=1)

    def expects(kind: int, a: Tensor, b: Tensor) -> Tensor:
        return verdict.neighbours[a, kind].log_density(poses_within(poses[a], own[b]))

    def matrix(a: Tensor, b: Tensor, odds: Tensor) -> csr_array:
        kept = odds.sigmoid() > LEAST_LINK
        i, j, values = (x[kept].cpu().numpy() for x in (a, b, odds.sigmoid()))
        return csr_array((values, (i, j)), (len(poses),) * 2)

    i, j = (x[(apart > 3) & (apart < FURTHEST_STEP)] for x in (a, b))
    gap = (landmarks[i, NEXT_PHOSPHATE] - landmarks[j, PHOSPHATE]).norm(dim=1)
    both = expects(NEXT, i, j) + expects(PREVIOUS, j, i)
    steps = matrix(
        i, j, STEP_WEIGHTS[0] * both + STEP_WEIGHTS[1] * gap + STEP_WEIGHTS[2]
    )
    i, j = (x[(apart > PAIR_SPAN[0]) & (a < b)] for x in (a, b))
    both = expects(PARTNER, i, j) + expects(PARTNER, j, i)
    paired = logsigmoid(verdict.has[:, PARTNER])
    pairs = matrix(
        i,
        j,
        PAIR_WEIGHTS[0] * both
        + PAIR_WEIGHTS[1] * (paired[i] + paired[j])
        + PAIR_WEIGHTS[2],
    )

    placed = own.cpu().numpy()
    placed[:, 0] += corner
    chances = (
        verdict.real.sigmoid(),
        verdict.deoxy.sigmoid(),
        verdict.bases.exp(),
        verdict.has.sigmoid(),
    )
    return Sightings(
        placed,
        *(x.cpu().numpy() for x in chances),
        landmarks.cpu().numpy() + corner.astype(np.float32),
        verdict.landmark_spreads.cpu().numpy(),
        steps,
        csr_array(pairs + pairs.T),
    )
