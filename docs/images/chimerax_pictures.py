"""Render a prediction on its native, and one folded into a map. See make.sh."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from chimerax_session import get_session, run

session = get_session()
STYLE = (
    "windowsize 1000 560; set bgColor white; lighting simple; lighting depthCue false; "
    "graphics silhouettes true width 1.5"
)


def face(structure):
    """Look at the molecule's widest side, with its long axis level."""
    from chimerax.geometry import Place

    points = structure.atoms.scene_coords
    axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2]
    axes[2] = np.cross(axes[0], axes[1])
    session.main_view.camera.position = Place(axes=axes)


def save(name, zoom):
    run(session, f"wait 2; view clip false; zoom {zoom}; wait 2")
    run(session, f"save {name} width 1000 height 560 supersample 3; close")


def on_native(file):
    (native,) = run(session, f"open {file}")
    run(session, f"e2efold #1 templates none; {STYLE}")
    run(session, "hide #1 atoms; cartoon style #1 xsection round")
    run(session, "cartoon style #1 width 1.2 thickness 1.2")
    face(native)
    save("chimerax.png", 1.55)


def in_map(file):
    (native,) = run(session, f"open {file}")
    run(session, "molmap #1 6 gridSpacing 1.5")
    run(session, "e2efold #1 templates none inMap #2 resolution 6")
    run(session, f"hide #1 models; {STYLE}")
    face(native)
    save("cryo-em.png", 1.55)


on_native(sys.argv[1])
in_map(sys.argv[2])
session.logger.clear()
