"""Residues in the words of a report, by the names that their file gives them."""

from collections.abc import Iterable, Sequence

import numpy as np

from e2efold.molecule.structure import Structure

MOST_LISTED = 12
"""More than fit a line or two. The JSON always has them all."""


def residue_label(structure: Structure, index: int) -> str:
    """Such as `A:12`, or `A:47B` with an insertion code."""
    return "{}:{}{}".format(*structure.residue_ids[index])


def residue_ranges(structure: Structure, residues: Iterable[int]) -> tuple[str, ...]:
    """Runs of neighbours, such as `A:1-9` and `B:4`."""
    ids, indices = structure.residue_ids, np.unique(np.fromiter(residues, int))
    if not len(indices):
        return ()
    steps = np.diff([ids[i].number for i in indices])
    chains = np.diff(structure.sequence.chain_index[indices])
    cuts = (np.diff(indices) > 1) | (chains > 0) | (steps < 0) | (steps > 1)
    return tuple(
        residue_label(structure, run[0])
        + f"-{ids[run[-1]].number}{ids[run[-1]].insertion}" * (len(run) > 1)
        for run in np.split(indices, np.flatnonzero(cuts) + 1)
    )


def listed(items: Sequence[str]) -> str:
    """Join the first few with commas, and count the rest."""
    rest = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + f" and {rest:,} more" * (rest > 0)
