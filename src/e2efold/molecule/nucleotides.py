"""The heavy atoms of the four nucleotides, and the slot that each takes in an array.

Atoms with the same role share a slot in purines and pyrimidines, so that
`coordinates[:, GLYCOSIDIC_N]` needs no look at the sequence.
"""

import numpy as np

from e2efold.molecule.sequence import LETTERS

PHOSPHATE = ("P", "OP1", "OP2", "O5'")
BACKBONE = (*PHOSPHATE, "C5'", "C4'", "O4'", "C3'", "O3'", "C2'", "O2'", "C1'")
ATOM_NAMES = {
    "A": (*BACKBONE, "N9", "C4", "N1", "N7", "C8", "C5", "C6", "C2", "N3", "N6"),
    "C": (*BACKBONE, "N1", "C2", "N3", "C5", "C6", "C4", "O2", "N4"),
    "G": (*BACKBONE, "N9", "C4", "N1", "N7", "C8", "C5", "C6", "C2", "N3", "O6", "N2"),
    "U": (*BACKBONE, "N1", "C2", "N3", "C5", "C6", "C4", "O2", "O4"),
    "N": BACKBONE,
}
SLOTS = max(map(len, ATOM_NAMES.values()))

P, OP1, OP2, O5, C5, C4, O4, C3, O3, C2, O2, C1 = range(len(BACKBONE))
GLYCOSIDIC_N = 12  # N9 of a purine, N1 of a pyrimidine
CHI_CARBON = 13  # C4 or C2
WATSON_CRICK_N = 14  # N1 or N3
HOOGSTEEN_EDGE = 15  # N7 or C5

ATOM_MASK = np.array([np.arange(SLOTS) < len(ATOM_NAMES[base]) for base in LETTERS])
"""Which slots each base code fills, shape (5, SLOTS)."""

TORSIONS = {
    "alpha": ((-1, O3), (0, P), (0, O5), (0, C5)),
    "beta": ((0, P), (0, O5), (0, C5), (0, C4)),
    "gamma": ((0, O5), (0, C5), (0, C4), (0, C3)),
    "delta": ((0, C5), (0, C4), (0, C3), (0, O3)),
    "epsilon": ((0, C4), (0, C3), (0, O3), (1, P)),
    "zeta": ((0, C3), (0, O3), (1, P), (1, O5)),
    "chi": ((0, O4), (0, C1), (0, GLYCOSIDIC_N), (0, CHI_CARBON)),
}
"""The four atoms of each torsion, as (residue offset, slot)."""
