"""PyMOL's objects that are not molecules: lines between atoms, and the colour key."""

import json
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from e2efold.errors import InputError
from e2efold.molecule.restraints import AtomId
from e2efold.viewer.colours import Scheme
from e2efold.viewer.host import DrawnLines

KEYS = Path(__file__).with_name("keys.json")
"""PNG data URLs, which sessions keep. docs/images/pymol_keys.py draws them."""
HEADER = 54
"""So many characters hold an image's size, which is peculiar to our keys."""
STRETCHED = 0
SAME_PLACE = 0.01


def states_of(cmd: Any, name: str) -> list[Any]:
    """An object's record in a session, which tells what no command does."""
    entries = cmd.get_session(name, partial=1)["names"]
    return next(entry for entry in entries if entry and entry[0] == name)[5][2]


def draw_lines(
    cmd: Any, name: str, ends: Iterable[tuple[str, str]], colour: str, **dash: float
) -> bool:
    """Replace the lines of that name, and tell whether there are any."""
    cmd.delete(name)
    for pair in ends:
        cmd.distance(name, *pair, label=0, zoom=0)
    if name not in cmd.get_names("objects"):
        return False
    for setting, value in {"color": f"0x{colour[1:]}", **dash}.items():
        cmd.set(f"dash_{setting}", value, name)
    return True


def drawn_lines(cmd: Any, text: str) -> DrawnLines | None:
    """The atoms that distance objects join. None if the text does not name such."""
    known = cmd.get_names_of_type("object:measurement")
    names = [
        n for word in text.split() for n in known if fnmatch(n.lower(), word.lower())
    ]
    if not names:
        return None
    states = (state for name in names for state in states_of(cmd, name) if state)
    points = np.reshape([x for state in states for x in state[1] or ()], (-1, 3))
    atoms: list[tuple] = []
    fields = "(chain or 'A', resv, resi.lstrip('-0123456789'), name, (x, y, z))"
    cmd.iterate_state(-1, "all", f"add({fields})", space={"add": atoms.append})
    if not (len(points) and atoms):
        raise InputError(f"{text} holds no distances.")
    apart, nearest = KDTree([atom[-1] for atom in atoms]).query(points)
    if apart.max() > SAME_PLACE:
        raise InputError(
            f"A distance of {text} does not end on an atom; draw it again."
        )
    ends = [AtomId(*atoms[k][:4]) for k in nearest]
    ends = [end._replace(atom=end.atom.replace("*", "'")) for end in ends]
    return DrawnLines(
        text, tuple(dict.fromkeys(zip(ends[::2], ends[1::2], strict=True)))
    )


def show_key(cmd: Any, scheme: Scheme) -> None:
    """As a clear background image, unless the user has a background of their own.

    A ramp takes no title, and labels need atoms, which `zoom` and `save` would count.
    """
    key = json.loads(KEYS.read_text())[scheme.attribute]
    shown = cmd.get("bg_image_filename")
    own_image = shown and not shown.startswith(key[:HEADER])
    if not (own_image or cmd.get_setting_boolean("bg_gradient")):
        cmd.set("bg_image_mode", STRETCHED)
        cmd.set("bg_image_filename", key)
