"""The path of a chain and its breaks, in all-atom and coarse-grained models alike."""

import numpy as np

from e2efold.molecule.nucleotides import C1, C3, C4, O3, O5, P
from e2efold.molecule.structure import Structure

TRACE_ATOMS = (C3, C4, C1, P)
"""In order of preference. Coarse models keep only some of these."""
NEARLY_ALL = 0.8
"""An atom will do if this share of residues has it, as 5' ends lack their P."""
LONGEST_STEPS = {C3: 9.0, C4: 9.0, C1: 12.0, P: 9.0}
"""From one residue's atom to the next's when the backbone is fully stretched, in Å."""


def trace_atom(*structures: Structure) -> int:
    """The slot of the atom that stands for a residue in all these structures."""
    counts = np.array([s.atom_mask[:, TRACE_ATOMS].sum(axis=0) for s in structures])
    shares = (counts / counts.max(axis=1, keepdims=True).clip(1)).min(axis=0)
    return TRACE_ATOMS[np.argmax(shares >= NEARLY_ALL * shares.max())]


def residue_numbers(structure: Structure) -> np.ndarray:
    """The author's, shape (L,)."""
    return np.array([residue.number for residue in structure.residue_ids], dtype=int)


def out_of_reach(structure: Structure) -> np.ndarray:
    """Whether no backbone could join residues i and i + 1, shape (L - 1,)."""
    atom = trace_atom(structure)
    steps = np.linalg.norm(np.diff(structure.coordinates[:, atom], axis=0), axis=-1)
    far = (steps > LONGEST_STEPS[atom]) & ~structure.bonded
    return ~structure.sequence.linked | far


def breaks(structure: Structure) -> np.ndarray:
    """Whether the chain stops between residues i and i + 1, shape (L - 1,).

    Where the atoms of the link are not modelled, distance and numbering tell.
    """
    mask = structure.atom_mask
    modelled = mask[:-1, O3] & (mask[1:, P] | mask[1:, O5])
    skipped = np.diff(residue_numbers(structure)) > 1
    return out_of_reach(structure) | (~structure.bonded & (modelled | skipped))


def runs(cuts: np.ndarray) -> list[range]:
    """The stretches of residues between the marked links (L - 1,)."""
    edges = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(cuts) + 1]
    return list(map(range, edges[:-1], edges[1:]))
