"""Different views of the evidence, so that samples differ in more than noise."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from e2efold.molecule.pairs import BasePairs
from e2efold.network.interface import Evidence
from e2efold.secondary.decoding import alternatives

COMMITMENT = 0.8
"""The least probability that the pairs of an alternative pairing are given."""


def variants(
    evidence: Evidence, count: int, seed: int
) -> Iterator[tuple[Evidence, int | None]]:
    """Evidence and a network seed for each sample; first, the best of both.

    The others commit to one plausible pairing each, unless pairs are given, and go
    round the templates: all of them, none, then each alone.
    """
    yield evidence, None
    if count == 1:
        return
    probabilities, templates = evidence.pair_probabilities, evidence.templates
    pairings: list[BasePairs] = []
    if probabilities is not None and not evidence.pairs_given:
        pairings = alternatives(evidence.sequence, probabilities, count, seed)[1:]
    subsets = [templates]
    if templates:
        subsets += [(), *((one,) for one in templates if len(templates) > 1)]

    seeds = np.random.default_rng(seed).integers(2**31, size=count).tolist()
    for k in range(1, count):
        variant = replace(evidence, templates=subsets[k % len(subsets)])
        if k <= len(pairings):
            assert probabilities is not None
            firm = pairings[k - 1].matrix * np.maximum(probabilities, COMMITMENT)
            variant = replace(variant, pair_probabilities=firm)
        yield variant, seeds[k]
