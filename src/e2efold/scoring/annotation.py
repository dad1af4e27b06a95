"""Base pairs of every family, stacking, triples and G-quartets in a 3D structure."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from e2efold.molecule.chemistry import RINGS
from e2efold.molecule.geometry import unit
from e2efold.molecule.interactions import EDGES, Pair
from e2efold.molecule.nucleotides import ATOM_NAMES, C1, GLYCOSIDIC_N, SLOTS
from e2efold.molecule.sequence import LETTERS
from e2efold.molecule.structure import Structure
from e2efold.scoring.base_pairs import IDEAL_BOND, base_normals, find_base_pairs

EDGE_ATOMS = {
    "A": ("N6 N1 C2", "N6 N7 C8", "C2 N3 O2'"),
    "C": ("N4 N3 O2", "N4 C5 C6", "O2 O2'"),
    "G": ("O6 N1 N2", "O6 N7 C8", "N2 N3 O2'"),
    "U": ("O4 N3 O2", "O4 C5 C6", "O2 O2'"),
}
"""Along each of `EDGES` (Leontis and Westhof 2001). A corner belongs to two."""
DONORS = {"A": "N6 C2 C8", "C": "N4 C5 C6", "G": "N1 N2 C8", "U": "N3 C5 C6"}
"""The other edge atoms accept. So does O2': as a donor too, it makes pairs of many
bases that only touch a sugar."""

LONGEST_CONTACT = 4.0
"""From donor to acceptor, in Å: wide, for C-H donors and for low resolution."""
STEEPEST_CONTACT = np.radians(40)
"""Out of either base's plane. Contacts between stacked bases are steeper."""
FEWEST_CONTACTS = 2
"""One alone does not fix which edges meet."""

STACK_DISTANCE = 5.5
STACK_TILT = np.radians(30)
STACK_SLIP = np.radians(40)
"""Between ring centres in Å, between normals, and from a normal to the line of
centres (Gendron et al. 2001), as in the INF of RNA-Puzzles."""


def _table(names: dict[str, str]) -> np.ndarray:
    """Which slots of each base code hold these atoms, shape (5, SLOTS)."""
    table = np.zeros((len(LETTERS), SLOTS), dtype=bool)
    for letter, atoms in names.items():
        slots = [ATOM_NAMES[letter].index(atom) for atom in atoms.split()]
        table[LETTERS.index(letter), slots] = True
    return table


_DONATES = _table(DONORS)
_ON_EDGE = np.stack(
    [_table({b: edges[k] for b, edges in EDGE_ATOMS.items()}) for k in range(3)],
    axis=-1,
)


def has_bases(structure: Structure) -> bool:
    """Whether pairs can be found: not in a coarse model or a bare backbone."""
    return bool(np.isfinite(base_normals(structure.coordinates)).any())


def find_pairs(structure: Structure) -> tuple[Pair, ...]:
    """Every base pair, sorted. The canonical ones are those of `find_base_pairs`.

    Two edges pair if enough donors and acceptors meet in the planes of the bases.
    An edge keeps its best partner.
    """
    pairs = [Pair(i, j) for i, j in find_base_pairs(structure).pairs]
    taken = {(base, 0) for pair in pairs for base in pair[:2]}
    paired = {pair[:2] for pair in pairs}
    candidates = _meeting_edges(structure)
    sides = _sides(structure, candidates)
    for (i, j, here, there), side in zip(candidates.tolist(), sides, strict=True):
        edges = (i, here), (j, there)
        if (i, j) not in paired and taken.isdisjoint(edges):
            taken.update(edges)
            paired.add((i, j))
            pairs.append(Pair(i, j, side + EDGES[here] + EDGES[there], False))
    return tuple(sorted(pairs))


def _sides(structure: Structure, candidates: np.ndarray) -> list[str]:
    """`c` where the glycosidic bonds are on one side of the pair's axis, else `t`.

    Three signs vote, as each fails somewhere. In a sheared G-A, for one, a glycosidic
    bond lies along the line that joins the two, so its torsion is arbitrary.
    """
    atoms = structure.coordinates[candidates[:, :2].T]
    nitrogens = atoms[:, :, GLYCOSIDIC_N]
    bonds = atoms[:, :, C1] - nitrogens
    votes = np.zeros(len(candidates), dtype=int)
    for first, second in (nitrogens, np.nanmean(atoms[:, :, GLYCOSIDIC_N:], axis=2)):
        votes += np.cross(second - first, bonds).prod(axis=0).sum(axis=-1) > 0
    # Cis bases show opposite faces, unless just one of them turns its Hoogsteen edge.
    faces = base_normals(atoms[0]) * base_normals(atoms[1])
    turned = (candidates[:, 2:] == EDGES.index("H")).sum(axis=1) == 1
    votes += (faces.sum(axis=-1) < 0) != turned
    return np.where(votes >= 2, "c", "t").tolist()


def _meeting_edges(structure: Structure) -> np.ndarray:
    """Rows of two residues and an edge of each, the best bonded first. Shape (n, 4)."""
    codes, coordinates = structure.sequence.codes, structure.coordinates
    residues, slots = np.nonzero(_ON_EDGE[codes].any(axis=-1) & structure.atom_mask)
    points, kinds = coordinates[residues, slots], (codes[residues], slots)
    donates, normals = _DONATES[kinds], base_normals(coordinates)[residues]
    a, b = KDTree(points).query_pairs(LONGEST_CONTACT, output_type="ndarray").T
    possible = (residues[a] != residues[b]) & (donates[a] != donates[b])
    a, b = a[possible], b[possible]
    lengths = np.linalg.norm(across := points[b] - points[a], axis=-1)
    heights = np.abs((across * normals[[a, b]]).sum(axis=-1)).max(axis=0)
    flat = heights < lengths * np.sin(STEEPEST_CONTACT)
    a, b, lengths = a[flat], b[flat], lengths[flat]

    edges = _ON_EDGE[kinds]
    contact, here, there = np.nonzero(edges[a, :, None] & edges[b, None])
    rows = np.column_stack([residues[a[contact]], residues[b[contact]], here, there])
    rows, row, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    strengths = 1 - np.abs(lengths - IDEAL_BOND) / LONGEST_CONTACT
    order = np.argsort(-np.bincount(row.ravel(), strengths[contact]), kind="stable")
    return rows[order][counts[order] >= FEWEST_CONTACTS]


def find_stacks(structure: Structure) -> np.ndarray:
    """The residues i < j whose bases stack, by any of their rings. Shape (n, 2)."""
    codes, owners, centres = structure.sequence.codes, [], []
    for code, (_, *rings) in enumerate(RINGS):
        members = np.flatnonzero(codes == code)
        both = [tuple({*rings[0], *rings[1]})] if len(rings) == 2 else []
        for ring in rings + both:
            owners.append(members)
            centres.append(structure.coordinates[members][:, ring].mean(axis=1))
    whole = ~np.isnan(np.concatenate(centres)[:, 0])
    owner, centre = np.concatenate(owners)[whole], np.concatenate(centres)[whole]

    near = KDTree(centre).query_pairs(STACK_DISTANCE, output_type="ndarray").T
    normals = base_normals(structure.coordinates)[owner[near]]
    line = unit(centre[near[1]] - centre[near[0]])
    parallel = np.abs(normals.prod(axis=0).sum(axis=-1)) > np.cos(STACK_TILT)
    above = np.abs((normals * line).sum(axis=-1)).max(axis=0) > np.cos(STACK_SLIP)
    stacks = np.sort(owner[near].T[parallel & above], axis=1)
    return np.unique(stacks[stacks[:, 0] != stacks[:, 1]], axis=0)


def find_quartets(letters: str, pairs: Sequence[Pair]) -> tuple[tuple[int, ...], ...]:
    """Rings of four G, each with its Watson-Crick edge on the next's Hoogsteen."""
    following: dict[int, int] = {}
    for i, j, family, _ in pairs:
        if letters[i] == letters[j] == "G" and family in ("cWH", "cHW"):
            following.update([(i, j) if family == "cWH" else (j, i)])
    rings = []
    for first in sorted(following):
        ring = [first]
        for _ in range(4):
            ring.append(following.get(ring[-1], -1))
        if ring.pop() == first == min(ring) and len(set(ring)) == 4:
            rings.append(tuple(ring))
    return tuple(rings)


def find_triples(
    pairs: Sequence[Pair], quartets: Sequence[Sequence[int]] = ()
) -> tuple[tuple[int, ...], ...]:
    """Three bases, sorted, of which one pairs with both others, outside quartets."""
    partners = defaultdict(list)
    for i, j, *_ in pairs:
        partners[i].append(j)
        partners[j].append(i)
    triples = {
        tuple(sorted((middle, *ends)))
        for middle, others in partners.items()
        for ends in combinations(others, 2)
    }
    triples -= {part for ring in quartets for part in combinations(sorted(ring), 3)}
    return tuple(sorted(triples))
