"""PyMOL's maps, as `e2efold.viewer.host` describes them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from e2efold.pymol_plugin.drawing import states_of
from e2efold.viewer.colours import MAP_COLOUR, MAP_TRANSPARENCY
from e2efold.viewer.host import Spec, rigid_motion

if TYPE_CHECKING:
    from e2efold.formats.maps import DensityMap

SESSION_CORNERS = 6
"""Where a map state's session record has the eight corners of its grid."""
SURFACE_MAP = 1
"""Where a surface state's record has the name of its map."""
CONTOUR = 0.3
"""Of the way from the solvent to the peak."""


@dataclass(frozen=True)
class PymolMap:
    """An `OpenMap`."""

    cmd: Any
    name: str

    @property
    def is_open(self) -> bool:
        return self.name in self.cmd.get_names_of_type("object:map")

    def spec(self) -> Spec:
        return Spec(self.name)

    def density(self) -> "DensityMap":
        from e2efold.formats.maps import DensityMap

        values = self.cmd.get_volume_field(self.name)
        return DensityMap(values, (self._matrix(dragged=False) @ self._grid)[:3])

    def grid_to_scene(self) -> np.ndarray:
        return self._matrix(dragged=True) @ self._grid

    def make_see_through(self) -> None:
        """PyMOL shows a loaded map only as a box, so one with no contour gets one."""
        cmd, kind = self.cmd, self.cmd.get_names_of_type
        surfaces = [
            name
            for name in kind("object:surface")
            if any(s and s[SURFACE_MAP] == self.name for s in states_of(cmd, name))
        ]
        if not (surfaces or kind("object:mesh") or kind("object:volume")):
            values = cmd.get_volume_field(self.name, copy=0)
            solvent = float(np.median(values[::2, ::2, ::2]))
            surfaces, view = (
                [cmd.get_unused_name(f"{self.name}_surface", 0)],
                cmd.get_view(),
            )
            cmd.isosurface(
                *surfaces, self.name, solvent + CONTOUR * (values.max() - solvent)
            )
            cmd.set_view(view)
        for name in surfaces:
            if not cmd.get_setting_float("transparency", name):
                cmd.set("transparency", MAP_TRANSPARENCY, name)
                cmd.color(f"0x{MAP_COLOUR[1:]}", name)

    def _matrix(self, dragged: bool) -> np.ndarray:
        matrix = self.cmd.get_object_matrix(self.name, 1, int(dragged))
        return np.reshape(matrix, (4, 4))

    @cached_property
    def _grid(self) -> np.ndarray:
        """From indices to the map's own space. Only a session tells its skew."""
        corners = np.reshape(states_of(self.cmd, self.name)[0][SESSION_CORNERS], (8, 3))
        steps = np.array(self.cmd.get_volume_field(self.name, copy=0).shape) - 1
        return rigid_motion((corners[[1, 2, 4]] - corners[0]).T / steps, corners[0])
