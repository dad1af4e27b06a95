"""Build sequences in simulated maps, and measure them with no superposition.

    python benchmarks/map_fitting.py data test RESULTS --shortest 121 --at 3.5 6
    python benchmarks/map_fitting.py data test RESULTS --shortest 121 --at 6 9 --pairs
    python benchmarks/map_fitting.py data complexes_valid RESULTS --at 4
    python benchmarks/map_fitting.py data nr RESULTS --shortest 45 --at 5 --unrelated

Finished RNAs are kept in RESULTS, so a stopped run goes on.
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from map_cases import Case, cases, unrelated

import e2efold
from e2efold.cli.console import show_table
from e2efold.molecule.sequence import MAX_LENGTH_3D
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.chemistry import chemistry_faults

HEADINGS = (
    "Map",
    "Valid",
    "Within 3 Å",
    "Within 5 Å",
    "Median RMSD",
    "RMSD < 5 Å",
    "Supported: right",
    "Right: supported",
    "Poor",
    "Wrong hand",
    "CPU s",
)


def measure(
    settings: argparse.Namespace, resolution: float, case: Case, other: Case
) -> dict:
    """Build one RNA in its map, or `other` there, unless that is done."""
    tags = [name for name in ("pairs", "unrelated") if getattr(settings, name)]
    saved = settings.results / "_".join(
        [case.name, f"{resolution:g}", *tags, "fit.json"]
    )
    if not saved.exists():
        native = (other if settings.unrelated else case).native
        density, start = case.map(resolution, settings.maps), time.process_time()
        best = e2efold.predict(
            native.sequence,
            pairs=find_base_pairs(native) if settings.pairs else None,
            map=density,
            resolution=resolution,
            templates="none",
        ).best
        seconds, model = time.process_time() - start, best.structure
        errors = (
            np.full(len(model), np.inf) if settings.unrelated else case.errors(model)
        )
        scores = {
            "seconds": seconds,
            "errors": errors.round(2).tolist(),
            "valid": not chemistry_faults(model),
            "pair_agreement": best.pair_agreement,
        }
        saved.write_text(json.dumps(scores | best.map_fit.to_dict()))
    return json.loads(saved.read_text())


def summary(resolution: float, results: list[dict]) -> list[str]:
    """One row of the table. A residue is right if it is within 5 Å."""
    column = {key: [result[key] for result in results] for key in results[0]}
    errors, count = list(map(np.array, column["errors"])), len(results)
    rmsds = [np.sqrt(np.mean(np.ma.masked_invalid(own) ** 2)) for own in errors]
    rmsds = np.array([own or np.inf for own in rmsds])
    right, supported = np.concatenate(errors) < 5, np.concatenate(column["supported"])
    both = (right & supported).sum()
    return [
        f"{resolution:g} Å",
        f"{sum(column['valid'])}/{count}",
        *(
            f"{np.mean([np.mean(own < limit) for own in errors]):.1%}"
            for limit in (3, 5)
        ),
        f"{np.median(rmsds):.1f}",
        f"{np.sum(rmsds < 5)}/{count}",
        f"{both / max(supported.sum(), 1):.1%}",
        f"{both / max(right.sum(), 1):.1%}",
        f"{sum(column['poor'])}/{count}",
        f"{sum(column['mirrored_fits_better'])}/{count}",
        f"{np.median(column['seconds']):.0f}",
    ]


def main() -> None:
    """Run every RNA at every resolution, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("split")
    parser.add_argument("results", type=Path)
    parser.add_argument("--at", type=float, nargs="+", default=[6], help="resolutions")
    parser.add_argument("--shortest", type=int, default=1)
    parser.add_argument("--longest", type=int, default=MAX_LENGTH_3D)
    parser.add_argument("--pairs", action="store_true", help="give the native's pairs")
    parser.add_argument("--unrelated", action="store_true", help="build the wrong RNA")
    parser.add_argument("--maps", type=Path, help="a folder of maps; default: RESULTS")
    parser.add_argument("--jobs", type=int, default=1)
    settings = parser.parse_args()
    settings.maps = settings.maps or settings.results
    settings.results.mkdir(parents=True, exist_ok=True)
    lengths = range(settings.shortest, settings.longest + 1)
    chosen = cases(settings.data, settings.split, lengths)

    table = [list(HEADINGS)]
    with ProcessPoolExecutor(settings.jobs, get_context("spawn")) as pool:
        for resolution in settings.at:
            job = partial(measure, settings, resolution)
            results = pool.map(job, chosen, unrelated(chosen))
            table.append(summary(resolution, list(results)))
    show_table(table)


if __name__ == "__main__":
    main()
