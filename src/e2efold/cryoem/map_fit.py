"""The result of folding into a map. It pickles, and needs neither torch nor OpenMM."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from e2efold.errors import InputError
from e2efold.molecule.nucleotides import C3
from e2efold.molecule.structure import Structure
from e2efold.scoring.superposition import rmsd

POOR_CORRELATIONS = ((4.0, 6.0, 10.0), (0.72, 0.78, 0.92))
"""By resolution in Å. The coarser a map, the better even a wrong fold fills it."""
SUPPORTING_CORRELATION = 0.4
SUPPORTING_LEVEL = 0.55
"""What a residue needs, averaged with its two neighbours."""


@dataclass(frozen=True, eq=False)
class MapFit:
    """A model in a map's frame, and how well the two agree."""

    structure: Structure
    """With every residue. `trimmed` drops some."""
    source: int
    """The index of the estimate that it was folded from."""
    resolution: float
    correlation: float
    """Pearson's r of the map and the model's image, near the model."""
    residue_correlations: np.ndarray
    """Shape (L,)."""
    residue_levels: np.ndarray
    """The strength of each residue's density, where 1 is the model's median."""
    runners_up: tuple["MapFit", ...] = ()
    """Other fits, best first."""
    mirrored_fits_better: bool = False
    map_notes: tuple[str, ...] = ()

    @property
    def poor(self) -> bool:
        return bool(self.correlation < np.interp(self.resolution, *POOR_CORRELATIONS))

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know, in whole sentences."""
        notes = list(self.map_notes)
        if self.poor:
            notes.append(
                f"The fit is poor (correlation {self.correlation:.2f}). Check the "
                "sequence, the resolution and the voxel size, and give a region if "
                "the map holds other molecules."
            )
        if self.mirrored_fits_better:
            notes.append(
                "The mirrored map fits better, so the map may have the wrong hand. "
                "Flip it (`volume flip` in ChimeraX) and fit again."
            )
        return tuple(notes)

    @property
    def supported(self) -> np.ndarray:
        """Which residues the map supports, shape (L,)."""
        correlated = _smoothed(self.residue_correlations) >= SUPPORTING_CORRELATION
        return correlated & (_smoothed(self.residue_levels) >= SUPPORTING_LEVEL)

    def trimmed(self, structure: Structure | None = None) -> Structure:
        """The supported residues of the model, or of a copy with other B-factors."""
        if not self.supported.any():
            raise InputError("The map supports no residue, so trimming leaves none.")
        return (structure or self.structure).select(self.supported)

    def fields(self) -> list[tuple[str, str]]:
        """The report, as labels and texts."""
        supported = f"{self.supported.sum()} of {len(self.structure)} residues"
        fields = [
            ("Map correlation", f"{self.correlation:.3f}"),
            ("In density", supported),
        ]
        for rank, other in enumerate(self.runners_up, 2):
            apart = f"{self._rmsd_to(other):.1f} Å from the best"
            fields.append(
                (f"Fit {rank}", f"correlation {other.correlation:.3f}, {apart}")
            )
        return fields

    def to_dict(self) -> dict[str, Any]:
        """The report, ready for JSON."""
        return {
            "correlation": round(self.correlation, 4),
            "poor": self.poor,
            "mirrored_fits_better": self.mirrored_fits_better,
            "runners_up": [
                {
                    "correlation": round(other.correlation, 4),
                    "rmsd": round(self._rmsd_to(other), 2),
                }
                for other in self.runners_up
            ],
            "residue_correlations": self.residue_correlations.round(3).tolist(),
            "supported": self.supported.tolist(),
        }

    def _rmsd_to(self, other: "MapFit") -> float:
        return rmsd(
            self.structure.coordinates[:, C3], other.structure.coordinates[:, C3]
        )


def _smoothed(values: np.ndarray) -> np.ndarray:
    return np.convolve(np.pad(values, 1, mode="edge"), [0.25, 0.5, 0.25], "valid")
