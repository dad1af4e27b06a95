"""How `inspect` agrees with RNApolis and cctbx on real structures, and how fast it is.

    pip install -e '.[judges]'
    python benchmarks/annotation.py data valid test --cache judged

`--differences` lists the pairs that only one program finds. Times are CPU seconds.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from annotation_judges import judged, rnapolis

from e2efold.formats.structures import parse_structure, pdb_text, read_structure
from e2efold.formats.text import read_table
from e2efold.molecule.interactions import Pair
from e2efold.molecule.pairs import CANONICAL_PAIRS
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.scoring.backbone import INCOMPLETE, OUTLIER
from e2efold.scoring.inspection import Inspection, inspect
from e2efold.scoring.labels import residue_label
from e2efold.scoring.metrics import tally_scores

LARGE = 3000


def answers(ours: Inspection, theirs: dict) -> dict[str, tuple[set, set]]:
    """Our set and the judges', for each thing that both find."""
    structure, letters = ours.structure, ours.structure.sequence.letters
    index = {residue_label(structure, i): i for i in range(len(structure))}
    pairs = [
        Pair(0, 1, family).between(index[a], index[b])
        for a, b, family in theirs["pairs"]
        if a in index and b in index
    ]

    def chosen(pairs, usual: bool) -> set:
        return {
            (i, j, family)
            for i, j, family, _ in pairs
            if (family == "cWW" and letters[i] + letters[j] in CANONICAL_PAIRS) == usual
        }

    def indices(names) -> set:
        return {index[name] for name in names if name in index}

    return {
        "canonical pairs": (chosen(ours.pairs, True), chosen(pairs, True)),
        "other pairs": (chosen(ours.pairs, False), chosen(pairs, False)),
        "stacks": (
            set(map(frozenset, ours.stacks.tolist())),
            {frozenset(indices(stack)) for stack in theirs["stacks"]},
        ),
        "pucker outliers": (set(ours.pucker_outliers), indices(theirs["puckers"])),
    }


def agreement(files: list[Path], cache: Path, differences: bool) -> None:
    tallies, suites = {}, Counter()
    for path in files:
        ours, theirs = inspect(read_structure(path)), judged(path, cache)
        for kind, (a, b) in answers(ours, theirs).items():
            tallies[kind] = tallies.get(kind, 0) + np.array(
                [len(a & b), len(a), len(b)]
            )
            if differences and kind == "other pairs" and a != b:
                print(f"  {path.name}: ours {sorted(a - b)}, theirs {sorted(b - a)}")
        for i, name in enumerate(ours.suites):
            other = theirs["suites"].get(residue_label(ours.structure, i), INCOMPLETE)
            if {name, other} != {INCOMPLETE}:
                suites["all"] += 1
                suites["outlier or not"] += (name == OUTLIER) == (other == OUTLIER)
                suites["name"] += name == other
                suites["judged by only one"] += INCOMPLETE in (name, other)
        for fault in ours.entanglements:
            print(f"  {path.name}: {fault}")
    for kind, tally in tallies.items():
        shared, own, other = tally
        f1 = tally_scores(*tally).f1
        print(f"  {kind}: F1 {f1:.3f} ({shared} shared, {own} ours, {other} theirs)")
    total = suites.pop("all")
    print(
        f"  {total} suites:",
        ", ".join(f"{k} {n / total:.2%}" for k, n in suites.items()),
    )


def speed(files: list[Path]) -> None:
    """On the largest structures, set side by side until there are `LARGE` residues."""
    parts, size = [], 0
    for path in sorted(files, key=lambda path: -path.stat().st_size):
        if size < LARGE:
            part = read_structure(path)
            centre = np.nanmean(part.coordinates, axis=(0, 1))
            place = 300 * np.array(np.unravel_index(len(parts), (4, 4, 4)))
            parts.append(replace(part, coordinates=part.coordinates - centre + place))
            size += len(part)
    sequence = RnaSequence(tuple(c for part in parts for c in part.sequence.chains))
    atoms = np.concatenate([part.coordinates for part in parts])
    text = pdb_text(Structure.from_coordinates(sequence, atoms))
    start = time.process_time()
    structure = parse_structure(text)
    read = time.process_time()
    inspect(structure).to_dict()
    seconds = {"E2EFold": [read - start, time.process_time() - read]}
    seconds["RNApolis"] = rnapolis(text)["seconds"]
    for program, (reading, annotating) in seconds.items():
        print(
            f"{program}, {size} nt: read {reading:.2f} s, annotate {annotating:.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("splits", nargs="+")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--differences", action="store_true")
    options = parser.parse_args()
    rows, everything = read_table(options.data / "index.tsv", "split", "file"), []
    for split in options.splits:
        files = [options.data / row["file"] for row in rows if row["split"] == split]
        print(f"{split}: {len(files)} structures")
        agreement(files, options.cache, options.differences)
        everything += files
    speed(everything)


if __name__ == "__main__":
    main()
