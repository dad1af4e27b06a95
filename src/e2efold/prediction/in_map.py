"""All that joins predictions to `cryoem`. The rest of the program knows only `MapFit`.

That is: its `structure`, `notes`, `supported` and `residue_correlations`, `trimmed()`,
`fields()` with the headline first, and `to_dict()` with a `correlation`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from e2efold.molecule.structure import Structure
from e2efold.network.interface import Evidence, Model
from e2efold.prediction.options import Options

if TYPE_CHECKING:
    from e2efold.cryoem.map_fit import MapFit
    from e2efold.cryoem.volume import Volume
    from e2efold.prediction.sampling import Trial

Progress = Callable[[str], None]
PreparedMap: TypeAlias = "Volume"
"""What `prepare_map` gives. Nothing outside this module looks into it."""


def prepare_map(options: Options) -> PreparedMap:
    """Read and check the map. This comes before any heavy work, so it must be quick."""
    from e2efold.cryoem import fitting
    from e2efold.formats.maps import read_map

    density = options.map
    assert density is not None
    if isinstance(density, str | Path):
        density = read_map(density)
    return fitting.prepare_map(density, options.resolution, options.region)


def fold_into_map(
    model: Model,
    evidence: Evidence,
    prepared: PreparedMap,
    options: Options,
    progress: Progress,
) -> "list[tuple[Trial, MapFit]]":
    """Up to `options.samples` fits, best first, each with the trial that judges it."""
    from e2efold.cryoem import fitting
    from e2efold.prediction.sampling import trials

    count = fitting.FOLDS if "pairs" in model.uses else 1
    tried = list(trials(model, evidence, count, options, progress))
    best = fitting.fit(
        [trial.estimate for trial in tried],
        prepared,
        count=max(fitting.FINALISTS, options.samples),
        seed=options.seed,
        minimize=options.minimize,
        progress=progress,
    )
    fits = (best, *best.runners_up)[: options.samples]
    return [(tried[fit.source], fit) for fit in fits]


def fit_model(
    structure: Structure, prepared: PreparedMap, options: Options, progress: Progress
) -> "MapFit":
    """Fold an existing model into the map, keeping its names, numbers and B-factors."""
    from e2efold.cryoem import fitting

    seed, minimize = options.seed, options.minimize
    return fitting.fit(
        [structure], prepared, seed=seed, minimize=minimize, progress=progress
    )
