"""ChimeraX's maps, as `e2efold.viewer.host` describes them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from chimerax.core.colors import Color

from e2efold.viewer.colours import MAP_COLOUR, MAP_TRANSPARENCY
from e2efold.viewer.host import Spec, homogeneous

if TYPE_CHECKING:
    from e2efold.formats.maps import DensityMap


@dataclass(frozen=True)
class ChimeraXMap:
    """An `OpenMap`."""

    volume: Any

    @property
    def name(self) -> str:
        return self.volume.name

    @property
    def is_open(self) -> bool:
        return not self.volume.deleted

    def spec(self) -> Spec:
        return Spec(f"#{self.volume.id_string}")

    def density(self) -> "DensityMap":
        from e2efold.formats.maps import DensityMap

        to_file = np.array(self.volume.data.ijk_to_xyz_transform.matrix)
        return DensityMap(self.volume.full_matrix().T, to_file)

    def grid_to_scene(self) -> np.ndarray:
        place = self.volume.scene_position * self.volume.data.ijk_to_xyz_transform
        return homogeneous(place.matrix)

    def make_see_through(self) -> None:
        for surface in self.volume.surfaces:
            if surface.rgba[3] == 1 and not surface.show_mesh:
                surface.rgba = (*Color(MAP_COLOUR).rgba[:3], 1 - MAP_TRANSPARENCY)
