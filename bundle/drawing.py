"""What we add to a scene besides models: lines between atoms, and the colour key."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from chimerax.core.colors import Color

from e2efold.viewer.colours import Scheme

End = tuple[tuple, str]
"""A residue's id, and an atom's name."""
KEY_PLACE = "pos 0.015,0.3 size 0.015,0.36"
"""Near mid-height: a saved image that is wider than the window loses top and foot."""
KEY_BANDS = 6
"""From one level to the next."""
CLEAR = "#00000000"


def draw_lines(
    model: Any,
    name: str,
    residues: Mapping[Any, Any],
    lines: Iterable[tuple[End, End, str]],
    *,
    dashes: int,
    radius: float,
) -> None:
    """Replace a group of pseudobonds. Each line has two ends and a colour."""
    group = model.pseudobond_group(name)
    group.clear()
    group.dashes = dashes
    for first, second, colour in lines:
        atoms = [residues[r].find_atom(a) for r, a in (first, second) if r in residues]
        if len(atoms) == 2 and all(atoms):
            bond = group.new_pseudobond(*atoms)
            bond.color = Color(colour).uint8x4()
            bond.halfbond, bond.radius = False, radius
            for atom in atoms:
                atom.display = True


def key_command(scheme: Scheme) -> str:
    """A key at the left edge, with its title above.

    ChimeraX's keys have no title, and a 2D label would outlast `key delete`. So the
    title labels a clear band, and the bands are thin, so that the ramp ends sharply.
    """
    levels = [level for level, _ in scheme.stops]
    steps = np.arange(KEY_BANDS * (len(levels) - 1) + 1)
    values = np.interp(steps, steps[::KEY_BANDS], levels)
    bands = [
        f"{colour}:" + ("" if step % KEY_BANDS else f"{value:g}")
        for step, value, colour in zip(
            steps, values, scheme.colours(values), strict=True
        )
    ]
    gap = [f"{CLEAR}:"] * (KEY_BANDS - 2)
    bands += [*gap, f'"{CLEAR}:{scheme.label}"', *gap]
    return (
        f"key {' '.join(bands)} {KEY_PLACE} fontSize 14 colorTreatment blended "
        "border false numericLabelSpacing equal justification left labelOffset 0"
    )


def can_draw_text() -> bool:
    """A key's labels need Qt, which `--nogui` does not start."""
    widgets = sys.modules.get("Qt.QtWidgets")
    return bool(widgets and widgets.QApplication.instance())
