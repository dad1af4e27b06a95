"""What can be asked of a prediction. Every interface fills in the same `Options`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from e2efold.errors import InputError
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure

if TYPE_CHECKING:
    from e2efold.formats.maps import DensityMap

NO_TEMPLATES = "none"
MOST_SAMPLES = 100
MOST_RECYCLES = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """All but the sequence. A contradiction is refused on construction."""

    model: str | Path = "compact"
    """`compact`, `rhofold`, or a checkpoint file."""
    pairs: str | Path | BasePairs | None = None
    """Known base pairs: dot-bracket, or a dot-bracket, CT or BPSEQ file."""
    shape: str | Path | np.ndarray | None = None
    """SHAPE reactivities: a file, or one value a residue with NaN for no data."""
    msa: str | Path | None = None
    """An alignment of homologs."""
    templates: str | Path | Structure | None = None
    """A library, one structure, or `none`. By default, the installed library."""
    native: str | Path | Structure | None = None
    """To superpose on and compare with. It never informs the prediction."""
    native_chain: str | None = None
    """Part of the native, such as `A` or `A:10-80`. By default, the best match."""
    map: "str | Path | DensityMap | None" = None
    """A cryo-EM map to fold into. The model is then left in the map's frame."""
    resolution: float | None = None
    """Of the map, in Å."""
    region: tuple[float, float, float, float] | None = None
    """The centre and radius of the part of the map to search, in Å."""
    trim: bool = False
    """Whether to drop the residues that the map does not support."""
    samples: int = 1
    """How many different models to make."""
    seed: int = 0
    recycles: int | None = None
    """Passes through the network. By default, the model's own number."""
    converge: bool = False
    """Whether to stop recycling once pLDDT settles."""
    minimize: bool = True
    """Whether refinement ends with a restrained AMBER minimisation."""
    raw: bool = False
    """Whether to skip refinement and keep the network's coordinates."""
    device: str = "auto"

    def __post_init__(self) -> None:
        _check_range("samples", self.samples, 1, MOST_SAMPLES)
        _check_range("seed", self.seed, 0, 2**32 - 1)
        if self.recycles is not None:
            _check_range("recycles", self.recycles, 1, MOST_RECYCLES)
        if self.native is None and self.native_chain:
            raise InputError("A native chain is chosen, but there is no native.")
        if self.map is None:
            if self.resolution is not None or self.region is not None or self.trim:
                raise InputError("A resolution, a region and trimming need a map.")
        elif self.resolution is None:
            raise InputError("Folding into a map needs the map's resolution, in Å.")
        elif self.raw:
            raise InputError("A raw model is not refined, so it cannot fit a map.")

    @classmethod
    def pick(cls, arguments: Mapping[str, Any]) -> Self:
        """From those of a function's arguments that are named as options."""
        names = {field.name for field in fields(cls)} & arguments.keys()
        return cls(**{name: arguments[name] for name in names})

    @property
    def declines_templates(self) -> bool:
        """Whether the user asked for none."""
        named = isinstance(self.templates, str)
        return named and str(self.templates).lower() == NO_TEMPLATES


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"`{name}` must be from {least} to {most:,}, not {value}.")
