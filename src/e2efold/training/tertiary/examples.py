"""What the 3D network learns from, and the folder that a prepared set is kept in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from e2efold.formats.arrays import ArrayFormat
from e2efold.molecule.chemistry import ELEMENTS
from e2efold.molecule.nucleotides import GLYCOSIDIC_N, HOOGSTEEN_EDGE, O5, SLOTS
from e2efold.molecule.template import KnownStructure, Template
from e2efold.templates.library import Library

INDEX_FORMAT = ArrayFormat("training set", version=1)
STRUCTURES, INDEX = "structures.safetensors", "index.safetensors"
HYDROGEN_BOND = 3.4
"""The longest, in Å."""


class Source(IntEnum):
    """Where an example's coordinates come from."""

    EXPERIMENT = 0
    DOMAIN = 1
    """Cut out of a larger experimental structure."""
    THREADED = 2
    """A family member, laid on the experimental structure of its homolog."""
    DISTILLED = 3
    """A prediction that agrees with the known secondary structure."""
    HELD_OUT = 4
    """An experimental structure for validation, which is never trained on."""


@dataclass(frozen=True, eq=False)
class Example(KnownStructure):
    """A structure to learn, with the templates that the network may be shown."""

    source: Source = Source.EXPERIMENT
    cluster: int = 0
    templates: tuple[Template, ...] = ()

    @cached_property
    def hydrogen_bonds(self) -> np.ndarray:
        """Atoms (`residue * SLOTS + slot`), never of adjacent residues. (n, 2)."""
        polar = np.isin(ELEMENTS[self.structure.sequence.codes], ["N", "O"])
        atoms = np.flatnonzero(polar & self.structure.atom_mask)
        tree = KDTree(self.structure.coordinates.reshape(-1, 3)[atoms])
        bonds = atoms[tree.query_pairs(HYDROGEN_BOND, output_type="ndarray")]
        return bonds[np.ptp(bonds // SLOTS, axis=1) > 1]

    @cached_property
    def free_bases(self) -> np.ndarray:
        """Whether each base makes no hydrogen bond, shape (L,)."""
        residues, slots = np.divmod(self.hydrogen_bonds.ravel(), SLOTS)
        return ~np.isin(np.arange(len(self)), residues[slots > GLYCOSIDIC_N])

    @cached_property
    def cuts(self) -> np.ndarray:
        """The stacked, fully modelled pairs that no other pair crosses. (n, 2)."""
        pairs, mask = (
            self.pairs.indices,
            self.structure.atom_mask[:, O5 : HOOGSTEEN_EDGE + 1],
        )
        inner = [pair for stem in self.pairs.stems() for pair in stem[1:]]
        cuts = np.array(inner, dtype=int).reshape(-1, 2)
        return cuts[(_crossing(cuts, pairs, 0) == 0) & mask[cuts].all(axis=(1, 2))]

    @cached_property
    def free_cuts(self) -> np.ndarray:
        """The `cuts` whose two sides hold on to each other by little else."""
        return self.cuts[_crossing(self.cuts, self.hydrogen_bonds // SLOTS, 2) <= 1]


def _crossing(cuts: np.ndarray, links: np.ndarray, margin: int) -> np.ndarray:
    """How many links join each cut's inside to its outside, away from the cut."""
    i, j = cuts.T[:, :, None, None]
    inside = ((links > i) & (links < j)).any(axis=-1)
    outside = ((links < i) | (links > j)).any(axis=-1)
    near = (np.minimum(abs(links - i), abs(links - j)) <= margin).all(axis=-1)
    return (inside & outside & ~near).sum(axis=-1)


def write_examples(
    examples: Sequence[Example], folder: Path, sources: str = ""
) -> None:
    """Store a set in which every template is one of the experimental examples."""
    Library.of(examples).write(folder / STRUCTURES)
    number = {
        e.name: k for k, e in enumerate(examples) if e.source == Source.EXPERIMENT
    }
    hits = [(k, t) for k, example in enumerate(examples) for t in example.templates]
    arrays = {
        "sources": np.array([example.source for example in examples], dtype=np.int8),
        "clusters": np.array([example.cluster for example in examples]),
        "hits": np.array([(k, number[t.name]) for k, t in hits]).reshape(-1, 2),
        "scores": np.array([(t.identity, t.score) for _, t in hits]).reshape(-1, 2),
        "matched": np.array([index for _, t in hits for index in t.matched], np.int32),
    }
    INDEX_FORMAT.write(folder / INDEX, arrays, {"sources": sources})


def made_from(folder: Path) -> str:
    """The `sources` that a set was stored with."""
    return INDEX_FORMAT.read(folder / INDEX)[1]["sources"]


def read_examples(folder: Path) -> list[Example]:
    """Invert `write_examples`."""
    arrays, _ = INDEX_FORMAT.read(folder / INDEX)
    known = list(Library.read(folder / STRUCTURES))
    templates: list[list[Template]] = [[] for _ in known]
    end = 0
    for (query, hit), scores in zip(arrays["hits"], arrays["scores"], strict=True):
        start, end = end, end + len(known[query])
        found, matched = known[hit], arrays["matched"][start:end]
        templates[query].append(
            Template(found.name, found.structure, found.pairs, matched, *scores)
        )
    details = zip(known, arrays["sources"], arrays["clusters"], templates, strict=True)
    return [
        Example(k.name, k.structure, k.pairs, Source(source), cluster, tuple(own))
        for k, source, cluster, own in details
    ]
