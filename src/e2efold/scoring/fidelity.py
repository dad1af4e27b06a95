"""Interaction network fidelity (Parisien et al. 2009), by kind as in RNA-Puzzles."""

from typing import Any, NamedTuple

import numpy as np

from e2efold.molecule.structure import Structure
from e2efold.scoring.annotation import find_pairs, find_stacks, has_bases
from e2efold.scoring.metrics import tally_scores

INF_KINDS = {
    "inf": "Watson-Crick",
    "inf_noncanonical": "non-canonical",
    "inf_stacking": "stacking",
    "inf_all": "all",
}


class Tally(NamedTuple):
    """How many interactions of a kind each structure has, and both have."""

    shared: int
    model: int
    native: int


def fidelities(
    model: Structure, i: np.ndarray, native: Structure, j: np.ndarray
) -> dict[str, Any]:
    """The fields of a `Comparison` for the model's residues i and the native's j."""
    if not (has_bases(model) and has_bases(native)):
        return {"inf": np.nan}
    ours, theirs = _interactions(model, i, i), _interactions(native, j, i)
    tallies = {
        name: Tally(len(ours[name] & theirs[name]), len(ours[name]), len(theirs[name]))
        for name in INF_KINDS
    }
    return {
        **{name: tally_scores(*tally).inf for name, tally in tallies.items()},
        "tallies": tallies,
        "model_pairs": tuple(sorted(ours["inf"] | ours["inf_noncanonical"])),
        "native_pairs": tuple(sorted(theirs["inf"] | theirs["inf_noncanonical"])),
    }


def _interactions(
    structure: Structure, residues: np.ndarray, names: np.ndarray
) -> dict[str, set[Any]]:
    """Those among some residues, which are called by `names`, for each kind of INF."""
    name = dict(zip(residues.tolist(), names.tolist(), strict=True))
    pairs = {
        pair.between(name[pair.i], name[pair.j])
        for pair in find_pairs(structure)
        if pair.i in name and pair.j in name
    }
    stacks = {
        frozenset((name[a], name[b]))
        for a, b in find_stacks(structure).tolist()
        if a in name and b in name
    }
    canonical = {pair for pair in pairs if pair.canonical}
    kinds = canonical, pairs - canonical, stacks, pairs | stacks
    return dict(zip(INF_KINDS, kinds, strict=True))
