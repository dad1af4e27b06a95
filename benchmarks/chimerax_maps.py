"""Nearly clean maps of short RNAs, by `molmap`. Run it with a Python that has ChimeraX.

    python benchmarks/chimerax_maps.py data valid MAPS

`map_fitting.py --maps MAPS` then uses these in place of its own.
"""

import csv
import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chimerax_session import get_session, run

RESOLUTIONS = (6, 10)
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
    """Write NAME_6.mrc and so on, from all the atoms of a gzipped structure file."""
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


def main(data: str, split: str, maps: str) -> None:
    """Simulate the maps of a split's natives."""
    session = get_session()
    Path(maps).mkdir(parents=True, exist_ok=True)
    for row in targets(Path(data), split):
        simulate(session, Path(data) / row["file"], row["id"], Path(maps))
    session.logger.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
