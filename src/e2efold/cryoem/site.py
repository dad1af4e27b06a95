"""Where a model is to be built: a map, and the atoms that already lie in it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from e2efold.cryoem.density import agreement
from e2efold.cryoem.sightings import BASE_CENTRE, C3_MARK, Sightings
from e2efold.cryoem.volume import Volume
from e2efold.molecule.nucleotides import C1
from e2efold.molecule.structure import Structure

ROUGHLY_PLACED = 0.3
"""The correlation from which a model is worth refining where it lies."""
OWNED = 2.4
"""In Å: a sugar or a base this near to a placed atom is that atom's density."""


@dataclass(frozen=True, eq=False)
class Site:
    """The context's atoms own their density, and are obstacles."""

    volume: Volume
    context: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """In the map's frame, shape (n, 3)."""

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.context)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know of the map and the context."""
        if len(self.context) and not self.volume.contains(self.context).any():
            return (*self.volume.notes, "The context lies outside the map's density.")
        return self.volume.notes

    def holds(self, model: Structure) -> bool:
        """Whether a model lies in the density, at least roughly."""
        sugars = model.coordinates[:, C1]
        if self.volume.contains(sugars).mean() < 0.8:
            return False
        return agreement(model, self.free(sugars)).correlation > ROUGHLY_PLACED

    def free(self, near: np.ndarray | None = None) -> Volume:
        """The density that nothing owns: all of it, or that around points (n, 3)."""
        volume = (self.volume if near is None else self.volume.around(near)).coarsened()
        return volume.without(self.context) if len(self.context) else volume

    def obstacles(self, centre: np.ndarray) -> KDTree | None:
        """The context, as seen from a centre."""
        return KDTree(self.context - centre) if len(self.context) else None

    def unowned(self, sightings: Sightings) -> Sightings:
        """The sightings that lie clear of the context."""
        marks = sightings.landmarks[:, [C3_MARK, BASE_CENTRE]]
        apart, _ = self._tree.query(np.concatenate([marks, sightings.poses[:, :1]], 1))
        return sightings.select((apart < OWNED).sum(1) < 2)
