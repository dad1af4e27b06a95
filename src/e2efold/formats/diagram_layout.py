"""Where each base of a secondary-structure diagram goes."""

import numpy as np
import RNA

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

STEP = 22.0
"""The distance between neighbouring bases, in the diagram's units."""
RADIUS = 0.42 * STEP
"""Of a base's disc, which leaves the backbone showing between two."""
CHAIN_GAP = 3
"""Invisible residues between chains, which also leave room for the ends' labels."""
SHORTEST_LOOP = 3
"""RNApuzzler needs this many residues in a hairpin loop, so shorter ones are padded."""
UPRIGHT_LENGTH = 100
"""Up to a tRNA's length readers expect the ends at the foot. Longer RNAs are turned."""
SLIDE = np.array([16, 9])


def base_positions(sequence: RnaSequence, pairs: BasePairs) -> np.ndarray:
    """The centre of each base in SVG units, with y downwards, shape (L, 2)."""
    nested = (pairs.layers() or [pairs])[0]
    padding = np.zeros(len(sequence), dtype=int)
    for i, j in nested.pairs:
        padding[j] = max(0, SHORTEST_LOOP - (j - i - 1))
    padding[1:][~sequence.linked] = CHAIN_GAP
    slots = np.arange(len(sequence)) + padding.cumsum()
    if nested.pairs:
        padded = BasePairs.from_pairs(slots[-1] + 1, slots[nested.indices])
        points = _draw_nested(padded.dot_bracket())[slots]
    else:
        points = _ring(slots[-1] + 1)[slots]
    if len(sequence) > UPRIGHT_LENGTH:
        points = _turn_to_fit(points)
    return STEP * (points - points.min(axis=0))


def _draw_nested(dot_bracket: str) -> np.ndarray:
    """RNApuzzler's overlap-free layout, scaled to steps of 1, shape (L, 2)."""
    previous, RNA.cvar.rna_plot_type = RNA.cvar.rna_plot_type, RNA.PLOT_TYPE_PUZZLER
    try:
        layout = RNA.get_xy_coordinates(dot_bracket)
    finally:
        RNA.cvar.rna_plot_type = previous
    points = np.array([(p.X, -p.Y) for p in map(layout.get, range(len(dot_bracket)))])
    return points / np.median(np.linalg.norm(np.diff(points, axis=0), axis=1))


def _ring(count: int) -> np.ndarray:
    """An open circle, for an RNA with no pairs."""
    places = count + CHAIN_GAP
    angles = 2 * np.pi * (np.arange(count) + (CHAIN_GAP + 1) / 2) / places
    radius = 0.5 / np.sin(np.pi / places)
    return radius * np.column_stack([-np.sin(angles), np.cos(angles)])


def _turn_to_fit(points: np.ndarray) -> np.ndarray:
    """The rotation that lets a drawing be largest on a slide."""
    plane = points @ [1, 1j]
    turned = plane * np.exp(1j * np.radians(np.arange(-90, 90, 5)))[:, None]
    options = np.stack([turned.real, turned.imag], axis=2)
    return options[(np.ptp(options, axis=1) / SLIDE).max(axis=1).argmin()]
