"""Distances that the user knows, as from cross-links, FRET or a tertiary contact."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from e2efold.molecule.structure import Structure

DEFAULT_ATOM = "C1'"
TOLERANCE = 1.0
"""In Å: a distance this near to its range meets it."""
MOST_RESTRAINTS = 1000
"""Checking them against each other takes the cube of their number."""
OUTSIDE = -1
"""In place of a residue's index, for an atom that stays where it is."""


class AtomId(NamedTuple):
    """An atom as the user names it. With no chain, the number must be unique."""

    chain: str | None
    number: int
    insertion: str = ""
    atom: str = DEFAULT_ATOM

    def __str__(self) -> str:
        chain = f"{self.chain}:" if self.chain else ""
        return f"{chain}{self.number}{self.insertion}@{self.atom}"


class Restraint(NamedTuple):
    """Two atoms, and the range of their distance in Å."""

    first: AtomId
    second: AtomId
    least: float
    most: float

    def __str__(self) -> str:
        return f"{self.first} to {self.second} ({self.least:g}-{self.most:g} Å)"


class Outcome(NamedTuple):
    """A restraint, and the distance in a model."""

    first: AtomId
    second: AtomId
    least: float
    most: float
    distance: float

    @property
    def excess(self) -> float:
        """How far outside its range the distance is, in Å."""
        return max(self.least - self.distance, self.distance - self.most, 0.0)

    @property
    def met(self) -> bool:
        return self.excess <= TOLERANCE

    def __str__(self) -> str:
        return f"{Restraint(*self[:4])} is {self.distance:.1f} Å"

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": str(self.first),
            "second": str(self.second),
            "min": self.least,
            "max": self.most if np.isfinite(self.most) else None,
            "distance": round(self.distance, 2),
            "met": self.met,
        }


@dataclass(frozen=True)
class RestraintReport:
    """What became of each restraint in one model."""

    outcomes: tuple[Outcome, ...]

    @property
    def unmet(self) -> tuple[Outcome, ...]:
        """The worst first."""
        missed = (one for one in self.outcomes if not one.met)
        return tuple(sorted(missed, key=lambda one: -one.excess))

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know, in whole sentences."""
        if not self.unmet:
            return ()
        return (
            f"The model does not meet {len(self.unmet)} of the {len(self.outcomes)} "
            f"restraints. The worst: {self.unmet[0]}.",
        )

    def fields(self) -> list[tuple[str, str]]:
        """The report, as labels and texts."""
        count = len(self.outcomes)
        met = f"{count - len(self.unmet)} of {count} met within {TOLERANCE:g} Å"
        return [("Restraints", met), *(("Not met", str(one)) for one in self.unmet)]

    def to_dict(self) -> dict[str, Any]:
        """The report, ready for JSON."""
        return {
            "met": len(self.outcomes) - len(self.unmet),
            "unmet": [one.to_dict() for one in self.unmet],
            "all": [one.to_dict() for one in self.outcomes],
        }


@dataclass(frozen=True, eq=False)
class Ranges:
    """n restraints, tied to the atoms of one RNA."""

    stated: tuple[Restraint, ...]
    residues: np.ndarray
    """Of each end an index, or `OUTSIDE`. Shape (n, 2)."""
    slots: np.ndarray
    """Shape (n, 2)."""
    places: np.ndarray
    """Of the ends that cannot move, and NaN for the others. Shape (n, 2, 3)."""

    @property
    def bounds(self) -> np.ndarray:
        """The least and the most, shape (n, 2)."""
        return np.array([(one.least, one.most) for one in self.stated]).reshape(-1, 2)

    @property
    def inside(self) -> np.ndarray:
        """Which have both ends in the RNA, shape (n,)."""
        return (self.residues != OUTSIDE).all(1)

    def distances(self, coordinates: np.ndarray) -> np.ndarray:
        """In atoms (L, SLOTS, 3), shape (n,)."""
        own = coordinates[self.residues, self.slots]
        ends = np.where(np.isnan(self.places), own, self.places)
        return np.linalg.norm(ends[:, 0] - ends[:, 1], axis=-1)

    def report(self, structure: Structure) -> RestraintReport:
        """For a model that has every residue."""
        found = zip(self.stated, self.distances(structure.coordinates), strict=True)
        return RestraintReport(tuple(Outcome(*one, float(d)) for one, d in found))
