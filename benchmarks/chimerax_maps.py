"""ChimeraX's side of `map_fitting.py`. Run it with a Python that has ChimeraX.

    python benchmarks/chimerax_maps.py simulate DATA/rna3d valid MAPS
    python benchmarks/chimerax_maps.py dock RESULTS MAPS

`simulate` makes maps of a split's natives with `molmap`, and adds noise. `dock` puts
each plain prediction rigidly into its maps with `fitmap search`, as the baseline.
"""

import csv
import gzip
import random
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chimerax_session import get_session, run

RESOLUTIONS = (4, 6, 10)
LENGTHS = range(45, 201)
NOISE = 0.05
"""The standard deviation in each voxel, as a share of the map's peak."""
PADDING = 18


def targets(data: Path, split: str) -> list[dict[str, str]]:
    """The rows of `index.tsv` for `valid`, or for a test group such as `nr`."""
    with (data / "index.tsv").open() as index:
        return [
            row
            for row in csv.DictReader(index, delimiter="\t")
            if split in (row["split"], row["test_group"])
            and int(row["length"]) in LENGTHS
        ]


def simulate(session, native: Path, name: str, folder: Path) -> None:
    """Write NAME_4.mrc and so on, from all the atoms of a gzipped structure file."""
    with tempfile.TemporaryDirectory() as scratch:
        unpacked = Path(scratch) / native.stem
        unpacked.write_bytes(gzip.decompress(native.read_bytes()))
        run(session, f"open {unpacked}")
    for resolution in RESOLUTIONS:
        volume = run(
            session, f"molmap #1 & ~solvent {resolution} edgePadding {PADDING}"
        )
        values = volume.full_matrix()
        noise = np.random.default_rng([resolution, *name.encode()])
        values += noise.normal(0, NOISE * values.max(), values.shape)
        run(session, f"save {folder}/{name}_{resolution}.mrc #{volume.id_string}")
    run(session, "close session")


def dock(session, prediction: Path, maps: Path, resolution: int) -> None:
    """Write NAME.docked6.pdb, at the best of 100 placements."""
    run(session, f"open {prediction}")
    run(session, f"open {maps}/{prediction.stem}_{resolution}.mrc")
    peak = session.models[1].full_matrix().max()
    run(session, f"volume #2 level {5 * NOISE * peak} step 1")
    random.seed(0)
    run(session, f"fitmap #1 inMap #2 resolution {resolution} search 100")
    run(
        session,
        f"save {prediction.with_suffix(f'.docked{resolution}.pdb')} #1 relModel #2",
    )
    run(session, "close session")


def main(command: str, *arguments: str) -> None:
    """Do one of the two jobs."""
    session, maps = get_session(), Path(arguments[-1])
    if command == "simulate":
        data, split = Path(arguments[0]), arguments[1]
        maps.mkdir(parents=True, exist_ok=True)
        for row in targets(data, split):
            simulate(session, data / row["file"], row["id"], maps)
        simulate(session, data / "natives_raw" / "1SER.cif.gz", "1SER", maps)
    else:
        for prediction in sorted(Path(arguments[0]).glob("*.cif")):
            dock(session, prediction, maps, 6)
    session.logger.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
