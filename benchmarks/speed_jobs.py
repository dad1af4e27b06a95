"""What `speed.py` times: each feature as a command, in words that all interfaces share.

Every input is named after its length, in the working folder.
"""

from typing import NamedTuple

RESOLUTION = 6
REBUILT = 8
"""Residues, from the middle of the chain."""


class Job(NamedTuple):
    command: str
    source: str
    keywords: dict[str, str | int]


def jobs(n: int, rhofold: str = "", library: str = "") -> dict[str, Job]:
    """By feature. `rhofold` is a checkpoint, and `library` a template library.

    Random weights give a heap of atoms, so `rhofold`'s models are left unrefined.
    """
    sequence, model = f"{n}.fasta", f"{n}.cif"
    alone = {"templates": "none"}
    in_map = {"map": f"{n}.mrc", "resolution": RESOLUTION}
    middle = f"A:{n // 2}-{n // 2 + REBUILT - 1}"
    return {
        "compact": Job("predict", sequence, alone),
        "templates": Job("predict", sequence, {"templates": library}),
        "restraints": Job("predict", sequence, alone | {"restraints": f"{n}.tsv"}),
        "map": Job("predict", sequence, alone | in_map),
        "rhofold": Job(
            "predict", sequence, {"model": rhofold, "recycles": 1, "raw": True}
        ),
        "fit": Job("fit", model, in_map),
        "refine": Job("refine", model, {}),
        "rebuild": Job("rebuild", model, alone | {"residues": middle}),
        "inspect": Job("inspect", model, {}),
        "compare": Job("compare", model, {"native": model}),
        "debfold": Job("debfold", sequence, {}),
    }
