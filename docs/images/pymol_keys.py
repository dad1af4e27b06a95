"""Draw the colour keys of the PyMOL plugin. Run it when a scheme changes."""

import base64
import io
import json
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from e2efold.viewer.colours import SCHEMES

FILE = Path(__file__).parents[2] / "src/e2efold/pymol_plugin/keys.json"
INK = "#707070"
"""Legible on white and on black."""
PIXELS = (1604, 1204)
"""The plugin knows its keys by this size, so keep it."""


def picture(scheme):
    """Clear but for its corner. The levels are evenly spaced, as in ChimeraX."""
    figure = Figure(np.divide(PIXELS, 128), dpi=128, facecolor=(INK, 0))
    axes = figure.add_axes((0.035, 0.06, 0.26, 0.022), frameon=False, yticks=[])
    levels = [level for level, _ in scheme.stops]
    places = np.linspace(0, 1, len(levels))
    colours = scheme.colours(np.interp(np.linspace(0, 1, 401), places, levels))
    axes.imshow([list(map(to_rgb, colours))], aspect="auto", extent=(0, 1, 0, 1))
    axes.set_xticks(places, [f"{level:g}" for level in levels])
    axes.tick_params(colors=INK, labelsize=19, length=5, width=1.5)
    axes.set_title(scheme.label, color=INK, fontsize=21, pad=9)
    png = io.BytesIO()
    figure.savefig(png, metadata={"Software": None}, pil_kwargs={"optimize": True})
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


keys = {scheme.attribute: picture(scheme) for scheme in SCHEMES.values()}
FILE.write_text(json.dumps(keys, indent=0) + "\n")
