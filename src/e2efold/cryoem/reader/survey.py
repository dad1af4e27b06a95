"""Reading a whole map: under which filter, of which hand, and with what in it."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from e2efold.cryoem.reader.examiner import Viewpoints
from e2efold.cryoem.reader.reading import examine, find_nucleotides, propose, settle
from e2efold.cryoem.reader.sighting import in_company, sightings_at, with_second_opinion
from e2efold.cryoem.reader.standard import Filter
from e2efold.cryoem.reader.weights import MapReader, read_reader
from e2efold.cryoem.sightings import Sightings
from e2efold.cryoem.volume import Volume
from e2efold.network.devices import choose_device

PLAIN = (2.0, 0.8)
SHARPENINGS = (-4.0, 2.0, 6.0, 10.0)
CUT_OFFS = (0.8, 0.55, 1.0)
"""Maps are deposited in any state of sharpening, and often beat their resolution."""
MILDER = 4.0
"""Sharpening makes the examiner surer than it should be, so it also looks with less."""
SAMPLE_SIDE, SAMPLE_POSES = 72, 250
"""In voxels and proposals: the part of a map on which filters and hands are tried."""
WRONG_HAND = 1.15
"""How many times more legible the mirror image must be."""


class Survey(NamedTuple):
    """What the reader made of a map."""

    sightings: Sightings
    mirrored_reads_better: bool


@cache
def packaged_reader(device: str) -> MapReader:
    """Kept loaded for the next map."""
    path = files("e2efold.weights") / "map_reader.safetensors"
    return read_reader(str(path)).to(choose_device(device))


@torch.inference_mode()
def survey(
    reader: MapReader, volume: Volume, progress: Callable[[str], None]
) -> Survey:
    """Find all that may be a nucleotide in a volume with voxels of 1 Å."""
    progress("Reading the map")
    device = reader.examiner.head.weight.device
    values = torch.from_numpy(np.ascontiguousarray(volume.values)).to(device)
    plain = Filter(volume.resolution, *PLAIN)
    proposals, beliefs = propose(reader.finder, plain(values))
    sample = _richest_part(values, proposals, beliefs)
    chosen = _best_filter(reader, sample, plain)
    own, mirrored = (
        _legibility(reader, part, _likeliest(reader, part))
        for part in (chosen(sample), chosen(sample.flip(0)))
    )
    progress("Finding nucleotides")
    viewpoints = Viewpoints(chosen(values))
    poses = find_nucleotides(reader.examiner, viewpoints, proposals, beliefs)
    corner = volume.centre - volume.middle
    sightings = sightings_at(reader.examiner, viewpoints, poses, corner)
    milder = chosen._replace(sharpening=chosen.sharpening - MILDER)
    del viewpoints  # a large map has room for one copy at a time
    sightings = with_second_opinion(
        in_company(sightings), reader.examiner, Viewpoints(milder(values)), corner
    )
    return Survey(sightings, mirrored > WRONG_HAND * own + 2)


def _richest_part(values: Tensor, proposals: Tensor, beliefs: Tensor) -> Tensor:
    """The cube that the finder believes to hold most nucleotides."""
    centre = np.array(values.shape) / 2
    if len(proposals):
        places = (
            proposals[beliefs.topk(min(len(beliefs), 2000)).indices, 0].cpu().numpy()
        )
        counts = KDTree(places).query_ball_point(
            places, SAMPLE_SIDE / 3, return_length=True
        )
        centre = places[counts.argmax()]
    low = np.minimum(centre - SAMPLE_SIDE / 2, np.array(values.shape) - SAMPLE_SIDE)
    return values[*(slice(a, a + SAMPLE_SIDE) for a in low.clip(0).astype(int))]


def _likeliest(reader: MapReader, standard: Tensor) -> Tensor:
    """The poses of the finder's best proposals, moved into place."""
    proposals, beliefs = propose(reader.finder, standard)
    best = proposals[beliefs.topk(min(len(beliefs), SAMPLE_POSES)).indices]
    return settle(reader.examiner, Viewpoints(standard), best, 2)[0]


def _best_filter(reader: MapReader, sample: Tensor, plain: Filter) -> Filter:
    poses = _likeliest(reader, plain(sample))

    @cache
    def legibility(own: Filter) -> float:
        return _legibility(reader, own(sample), poses)

    best = max((plain._replace(cut_off=c) for c in CUT_OFFS), key=legibility)
    return max((best._replace(sharpening=s) for s in SHARPENINGS), key=legibility)


def _legibility(reader: MapReader, standard: Tensor, poses: Tensor) -> float:
    """Sure nucleotides, each counting more by the nats that are known of its base."""
    verdict = examine(reader.examiner, Viewpoints(standard), poses)
    known = np.log(4) + (verdict.bases.exp() * verdict.bases).sum(1)
    return float((verdict.real.sigmoid() ** 2 * (1 + known)).sum())
