"""The RNAs of a data folder with their simulated maps, and how far a model is off."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product
from pathlib import Path

import numpy as np
from simulate_map import simulate

from e2efold.formats.structures import read_structure
from e2efold.formats.text import read_table
from e2efold.molecule.nucleotides import C3
from e2efold.molecule.structure import Structure
from e2efold.scoring.base_pairs import find_base_pairs

EQUAL = 0.95
"""Chains this alike are copies, of which one has a few residues unmodelled."""
SAME_FOLD = 0.7
"""Dot-brackets this alike may be of one family, as two tRNAs are."""


@dataclass(frozen=True)
class Case:
    """One RNA. Its map is of everything in its file."""

    name: str
    file: Path
    beside_others: bool
    """Whether only the file's longest RNA chain is built."""
    length: int

    @property
    def native(self) -> Structure:
        whole = read_structure(self.file)
        return max(_chains(whole), key=len) if self.beside_others else whole

    def map(self, resolution: float, folder: Path) -> Path:
        """Simulated, unless the folder has it already."""
        path = folder / f"{self.name}_{resolution:g}.mrc"
        return path if path.exists() else simulate(self.file, resolution, path)

    def errors(self, model: Structure) -> np.ndarray:
        """Each C3' from its place in Å, with no superposition. Copies may swap."""
        chains = _chains(read_structure(self.file))
        choices = [
            [
                (k, found)
                for k, other in enumerate(chains)
                if (found := _errors(own, other))
            ]
            for own in _chains(model)
        ]
        rivals = [
            np.concatenate([errors for _, errors in choice])
            for choice in product(*choices)
            if len({k for k, _ in choice}) == len(choice)
        ]
        return min(rivals, key=lambda errors: errors.clip(max=5).mean())


def cases(data: Path, split: str, lengths: range) -> list[Case]:
    """The rows of `index.tsv` for a split or a test group, longest first."""
    found = []
    for row in read_table(data / "index.tsv"):
        length = int(row["length"])
        if split in (row["split"], row.get("test_group")) and length in lengths:
            crowded = split.startswith("complexes")
            found.append(Case(row["id"], data / row["file"], crowded, length))
    return sorted(found, key=lambda case: -case.length)


def unrelated(chosen: list[Case]) -> list[Case]:
    """For each RNA, the one nearest in length that has another secondary structure."""
    brackets = {case: find_base_pairs(case.native).dot_bracket() for case in chosen}

    def alike(a: Case, b: Case) -> bool:
        matcher = SequenceMatcher(None, brackets[a], brackets[b], autojunk=False)
        return matcher.ratio() > SAME_FOLD

    return [
        min(
            chosen,
            key=lambda other: (alike(case, other), abs(other.length - case.length)),
        )
        for case in chosen
    ]


def _chains(structure: Structure) -> list[Structure]:
    index = structure.sequence.chain_index
    return [structure.select(index == k) for k in range(index[-1] + 1)]


def _errors(model: Structure, native: Structure) -> list[float]:
    """Infinite for a residue that this copy lacks; empty if it is another RNA."""
    letters = model.sequence.letters, native.sequence.letters
    matcher = SequenceMatcher(None, *letters, autojunk=False)
    if matcher.ratio() < EQUAL:
        return []
    places = np.full((len(model), 3), np.inf)
    for i, j, size in matcher.get_matching_blocks():
        places[i : i + size] = native.coordinates[j : j + size, C3]
    errors = np.linalg.norm(model.coordinates[:, C3] - places, axis=1)
    return np.nan_to_num(errors, nan=np.inf, posinf=np.inf).tolist()
