"""The atoms that are already placed in a map, around the RNA that is to be built."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.sequences import Record
from e2efold.formats.structures import parse_atoms, parse_structure
from e2efold.formats.text import read_text
from e2efold.molecule.structure import Structure
from e2efold.prediction.options import OPTIONS, Options

OWN_REACH = 1.9
"""In Å. An atom this close to the RNA is its own, or a modification bonded to it."""
SAME_PLACE = 0.01
LEAST_SHARED = 0.1
"""With fewer of its atoms in the very same place, a model only overlaps a context."""


def read_context(
    options: Options, own: Structure | Record
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Heavy atoms (n, 3), less those of the RNA itself, and a note if there were any.

    A record has no atoms. If it came from a structure, they are known by their names.
    """
    parts, selves = [np.empty((0, 3))], [own] if isinstance(own, Structure) else []
    for source in OPTIONS["context"].each(options.context):
        if isinstance(source, str | Path):
            text = read_text(source)
            parts.append(_heavy_atoms(text, str(source)))
            selves += _same_residues(text, own) if isinstance(own, Record) else []
        elif np.shape(source)[1:] == (3,) and np.isfinite(source).all():
            parts.append(np.asarray(source, dtype=float))
        else:
            raise InputError("A context is a structure file, or coordinates (n, 3).")
    return without_own_atoms(np.concatenate(parts), selves)


def without_own_atoms(
    points: np.ndarray, selves: list[Structure]
) -> tuple[np.ndarray, tuple[str, ...]]:
    """An RNA that stood in its own way could not be placed where it belongs."""
    if not (selves and len(points)):
        return points, ()
    from scipy.spatial import KDTree

    atoms = np.concatenate([one.coordinates[one.atom_mask] for one in selves])
    distances, _ = KDTree(atoms).query(points)
    same, _ = KDTree(points).query(atoms)
    if np.mean(same < SAME_PLACE) < LEAST_SHARED:
        return points, ()
    own = distances < OWN_REACH
    return points[~own], (
        f"{own.sum():,} atoms of the context are the RNA's own, and were left out.",
    )


def _heavy_atoms(text: str, source: str) -> np.ndarray:
    parsed, _ = parse_atoms(text, source)
    parsed.remove_hydrogens()
    parsed.remove_waters()
    return np.array([site.atom.pos.tolist() for site in parsed[0].all()]).reshape(-1, 3)


def _same_residues(text: str, record: Record) -> list[Structure]:
    own = set(zip(record.residue_ids or (), record.sequence.letters, strict=False))
    with suppress(InputError):  # a context need not hold RNA
        if own:
            rna = parse_structure(text)
            named = zip(rna.residue_ids, rna.sequence.letters, strict=True)
            same = np.array([residue in own for residue in named])
            if same.sum() > len(own) / 2:
                return [rna.select(same)]
    return []
