"""Letting the user's restraints reshape a prediction, before any atom is folded."""

from collections.abc import Callable
from dataclasses import replace

from e2efold.molecule.estimate import Estimate
from e2efold.molecule.restraints import Ranges
from e2efold.network.interface import Evidence
from e2efold.prediction.ranges import read_ranges
from e2efold.refine.ranges import conditioned

__all__ = ["read_ranges", "restrained", "with_ranges"]


def restrained(
    run: Callable[[Evidence], Estimate],
    evidence: Evidence,
    ranges: Ranges | None,
    seed: int = 0,
) -> Estimate:
    """Run the network, under the ranges if there are any."""
    return with_ranges(run(evidence), ranges)


def with_ranges(estimate: Estimate, ranges: Ranges | None) -> Estimate:
    """An estimate whose distograms respect the ranges, and whose folds obey them."""
    if ranges is None:
        return estimate
    restraints = estimate.restraints and conditioned(estimate.restraints, ranges)
    return replace(estimate, restraints=restraints, ranges=ranges)
