"""Fold sequences into simulated maps, and measure the RMSD with no superposition.

    python benchmarks/map_fitting.py DATA/rna3d MAPS RESULTS [--jobs N]

`chimerax_maps.py simulate` makes MAPS. Finished targets are kept in RESULTS, so run
this again after `chimerax_maps.py dock` to see the rigid baseline in the table.
"""

import argparse
import csv
import json
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import e2efold
from e2efold.cli.console import show_table
from e2efold.formats.sequences import Record
from e2efold.formats.structures import read_structure, write_structure
from e2efold.molecule.nucleotides import C3
from e2efold.molecule.structure import Structure
from e2efold.scoring.chemistry import chemistry_faults
from e2efold.scoring.superposition import rmsd


def error(model: Structure, native: Structure) -> float:
    """C3' RMSD in Å, where the two lie."""
    return rmsd(model.coordinates[:, C3], native.coordinates[:, C3])


def measure(settings: argparse.Namespace, job: tuple[dict, int]) -> dict:
    """Predict one target with and without its map, unless that is done."""
    row, resolution = job
    name, native = row["id"], read_structure(settings.data / row["file"])
    saved = settings.results / f"{name}_{resolution}.json"
    if not saved.exists():
        predict = partial(
            e2efold.predict, model=settings.model, templates="none", device="cpu"
        )
        predict("GGGAAACCC")  # so that both timings are warm
        record, start = Record(name, native.sequence), time.process_time()
        plain, middle = predict(record), time.process_time()
        density = settings.maps / f"{name}_{resolution}.mrc"
        fitted = predict(record, map=density, resolution=resolution).best
        scores = {
            "time_ratio": (time.process_time() - middle) / (middle - start),
            "seconds": time.process_time() - middle,
            "rmsd": error(fitted.structure, native),
            "valid": not chemistry_faults(fitted.structure),
            **fitted.map_fit.to_dict(),
        }
        write_structure(plain.structure, settings.results / f"{name}.cif")
        write_structure(fitted.structure, saved.with_suffix(".pdb.gz"))
        saved.write_text(json.dumps(scores))
    scores = json.loads(saved.read_text())
    docked = settings.results / f"{name}.docked{resolution}.pdb"
    rigid = error(read_structure(docked), native) if docked.exists() else np.nan
    return {**scores, "rigid": rigid}


def summary(resolution: int, results: list[dict]) -> list[str]:
    """One row of the table."""
    column = {key: [result[key] for result in results] for key in results[0]}
    return [
        f"{resolution} Å",
        f"{sum(column['valid'])}/{len(results)}",
        f"{np.median(column['rmsd']):.1f}",
        f"{np.mean(np.less(column['rmsd'], 5)):.0%}",
        f"{np.median(column['rigid']):.1f}",
        f"{np.median(column['seconds']):.1f}",
        f"{np.median(column['time_ratio']):.1f}",
    ]


def main() -> None:
    """Run every target that has a map, and print medians."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for folder in ("data", "maps", "results"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("--resolutions", type=int, nargs="+", default=[4, 6, 10])
    parser.add_argument("--model", default="compact")
    parser.add_argument("--jobs", type=int, default=1)
    settings = parser.parse_args()
    settings.results.mkdir(parents=True, exist_ok=True)
    with (settings.data / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    rows.sort(key=lambda row: -int(row["length"]))

    table = [["Map", "Valid", "RMSD", "Under 5 Å", "Rigid", "CPU s", "x plain"]]
    with ProcessPoolExecutor(settings.jobs, get_context("spawn")) as pool:
        for resolution in settings.resolutions:
            jobs = [
                (row, resolution)
                for row in rows
                if (settings.maps / f"{row['id']}_{resolution}.mrc").exists()
            ]
            results = list(pool.map(partial(measure, settings), jobs))
            table.append(summary(resolution, results))
    show_table(table)


if __name__ == "__main__":
    main()
