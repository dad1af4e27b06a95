"""Rebuilding our data sets from the PDB archive, for `train` and `benchmark`."""

import csv
import gzip
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import gemmi
import numpy as np

from e2efold.errors import InputError
from e2efold.formats.pdb_entries import Member, members
from e2efold.formats.structures import read_structure, write_structure
from e2efold.formats.text import file_stem
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.templates.library import molecules
from e2efold.templates.search import CLOSE_IDENTITY, SIMILAR_LENGTH, sequence_identity

HELD_OUT = ("valid", "test")
LEARNED = ("train", "more")
COMPLEXES = ("complexes_train", "complexes_valid")
INDEX = "index.tsv"
COLUMNS = (
    *("id", "split", "test_group", "file", "pdb_id", "chains", "length", "sequence"),
    "same_fold_in_train",
)


def wanted_entries(splits: Iterable[str]) -> dict[str, list[Member]]:
    """The members of these splits by PDB id, the held-out ones first.

    Training splits bring the held-out ones along, to be kept clear of them.
    """
    splits = set(splits)
    if splits & set(LEARNED):
        splits |= set(HELD_OUT)
    entries: dict[str, list[Member]] = {}
    for member in sorted(members(), key=lambda member: member.split not in HELD_OUT):
        if member.split in splits:
            entries.setdefault(member.pdb_id, []).append(member)
    return entries


@dataclass
class Dataset:
    """A folder that is being filled. `note` is told of all that differs from ours."""

    folder: Path
    note: Callable[[str], None]
    rows: list[dict[str, str]] = field(default_factory=list)
    held_out: list[RnaSequence] = field(default_factory=list)

    def fill(self, files: Iterable[Path], entries: dict[str, list[Member]]) -> None:
        """Write the structures and the index, from files in the order of `entries`."""
        for path in files:
            try:
                self._add_entry(path, entries[file_stem(path)])
            except InputError as error:
                self.note(str(error))
        if not self.rows:
            raise InputError("The archive gave none of the structures.")
        with (self.folder / INDEX).open("w", newline="") as file:
            table = csv.DictWriter(file, COLUMNS, delimiter="\t", lineterminator="\n")
            table.writeheader()
            table.writerows(self.rows)

    def _add_entry(self, path: Path, wanted: Sequence[Member]) -> None:
        rna = read_structure(path)
        unnamed = []
        for member in wanted:
            part = _named_chains(rna, member.chains)
            if member.split in COMPLEXES:
                self._write_complex(path, self._record(member, member.id, rna))
            elif part is None:
                unnamed.append(member)
            else:
                self._add(member, member.id, part)
        candidates = list(molecules(rna)) if unnamed else []
        for member in unnamed:
            if member.split not in LEARNED and len(candidates) == 1:
                self._add(member, member.id, candidates[0])
            elif member.split not in LEARNED:
                self.note(f"{member.id} is left out: its chain cannot be told.")
        if learned := [member for member in unnamed if member.split in LEARNED]:
            self._add_others(learned[0], candidates)

    def _add_others(self, member: Member, candidates: Sequence[Structure]) -> None:
        """Where a training chain cannot be told, all that the entry has will do."""
        have = {row["sequence"] for row in self.rows if row["pdb_id"] == member.pdb_id}
        if len(candidates) != 1:
            self.note(f"{member.id}: its chain cannot be told, so each RNA is taken.")
        for part in candidates:
            if str(part.sequence) not in have:
                self._add(member, f"{member.pdb_id}-{len(self.rows)}", part)

    def _add(self, member: Member, name: str, part: Structure) -> None:
        chains = [RnaSequence((chain,)) for chain in part.sequence.chains]
        if member.split in HELD_OUT:
            self.held_out += chains
        elif member.split in LEARNED and any(
            _related(chain, target) for chain in chains for target in self.held_out
        ):
            self.note(f"{name} is left out: it is too like a held-out RNA.")
            return
        write_structure(part, self._record(member, name, part))

    def _record(self, member: Member, name: str, part: Structure) -> Path:
        """Add a row to the index, and give the place of its file."""
        file = f"{member.split}/{name}.cif.gz"
        chains = ",".join(dict.fromkeys(residue.chain for residue in part.residue_ids))
        values = (
            *(name, member.split, member.group, file, member.pdb_id, chains),
            *(str(len(part)), str(part.sequence)),
            {"known": "yes", "new": "no"}.get(member.fold, ""),
        )
        self.rows.append(dict(zip(COLUMNS, values, strict=True)))
        (self.folder / member.split).mkdir(exist_ok=True)
        return self.folder / file

    @staticmethod
    def _write_complex(source: Path, target: Path) -> None:
        """The first model with its proteins, less water and hydrogens."""
        entry = gemmi.read_structure(str(source))
        del entry[1:]
        entry.remove_alternative_conformations()
        entry.remove_hydrogens()
        entry.remove_waters()
        entry.remove_empty_chains()
        text = entry.make_mmcif_document().as_string()
        target.write_bytes(gzip.compress(text.encode(), mtime=0))


def _named_chains(rna: Structure, chains: str) -> Structure | None:
    names = np.array([residue.chain for residue in rna.residue_ids])
    wanted = chains.split(",")
    return rna.select(np.isin(names, wanted)) if set(wanted) <= set(names) else None


def _related(a: RnaSequence, b: RnaSequence) -> bool:
    shorter, longer = sorted((len(a), len(b)))
    similar = shorter > SIMILAR_LENGTH * longer
    return similar and sequence_identity(a, b) >= CLOSE_IDENTITY
