"""Simulate maps of a split's natives with ChimeraX's `molmap`, for `map_fitting.py`.

Run it with a Python that has ChimeraX:

    python benchmarks/simulate_maps.py DATA/rna3d valid MAPS
"""

import csv
import gzip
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
        random = np.random.default_rng([resolution, *name.encode()])
        values += random.normal(0, NOISE * values.max(), values.shape)
        run(session, f"save {folder}/{name}_{resolution}.mrc #{volume.id_string}")
    run(session, "close session")


def main(data: Path, split: str, folder: Path) -> None:
    """Simulate every target, and a tRNA with its synthetase."""
    session = get_session()
    folder.mkdir(parents=True, exist_ok=True)
    for row in targets(data, split):
        simulate(session, data / row["file"], row["id"], folder)
    simulate(session, data / "natives_raw" / "1SER.cif.gz", "1SER", folder)
    session.logger.clear()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
