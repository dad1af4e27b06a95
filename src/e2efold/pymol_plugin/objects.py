"""PyMOL's molecules and maps, as `e2efold.viewer.host` describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

import numpy as np

from e2efold.molecule.structure import ResidueId
from e2efold.pymol_plugin.loaded_files import file_of
from e2efold.pymol_plugin.residues import Group, residues_of
from e2efold.viewer.colours import NO_VALUE, PAIR_COLOURS, Scheme
from e2efold.viewer.host import Atom, Rung, Spec, rigid_motion
from e2efold.viewer.strands import strand_ids

if TYPE_CHECKING:
    from e2efold.formats.maps import DensityMap

TAG_PREFIX = "_e2efold_"
RGB_COLOUR = 0x40000000
"""Marks a colour index as 0xRRGGBB."""
SESSION_CORNERS = 6
"""Where a map state's session record has the eight corners of its grid."""


@dataclass(frozen=True)
class PymolStructure:
    """An `OpenStructure`, held by a hidden selection, which outlasts a renaming."""

    cmd: Any
    tag: str

    @classmethod
    def named(cls, cmd: Any, name: str) -> Self:
        """The molecule of that name."""
        for tag in _tags(cmd):
            if cmd.get_object_list(tag) == [name]:
                return cls(cmd, tag)
        tag = TAG_PREFIX + uuid4().hex
        cmd.select(tag, f"model {name}", enable=0)
        return cls(cmd, tag)

    @property
    def name(self) -> str:
        return self.cmd.get_object_list(self.tag)[0]

    @property
    def is_open(self) -> bool:
        return self.tag in _tags(self.cmd) and bool(self.cmd.get_object_list(self.tag))

    @property
    def file(self) -> Path | None:
        return file_of(self.name, self.cmd)

    def spec(self, chains: Sequence[str] = ()) -> Spec:
        if chains and set(chains) <= set(self.cmd.get_chains(self._nucleic)):
            return Spec(f"{self.name} and chain {'+'.join(chains)}")
        return Spec(self.name)

    def nucleic_chains(self) -> list[str]:
        return [chain or "A" for chain in self.cmd.get_chains(self._nucleic)]

    def chain_names(self) -> list[str]:
        return [chain or "A" for chain in self.cmd.get_chains(self.tag)]

    def model_count(self) -> int:
        return self.cmd.count_states(self.tag)

    def residues(self, chain: str) -> list[list[Atom]]:
        return list(map(_heavy_atoms, self._groups(chain)))

    def by_id(self, chains: Sequence[str] | None = None) -> dict[ResidueId, list[Any]]:
        """The atoms of some chains or of all, by the engine's name for each residue."""
        found: dict[ResidueId, list[Any]] = {}
        for chain in chains or self.nucleic_chains():
            groups = self._groups(chain)
            ids = strand_ids(self, chain, list(map(_heavy_atoms, groups)))
            found |= {id_: atoms for id_, (_, atoms) in zip(ids, groups, strict=True)}
        return found

    def full_sequence(self, chain: str) -> None:
        return None

    def stored(self) -> dict[str, Any] | None:
        return getattr(self.cmd._pymol.session, "e2efold", {}).get(self.tag)

    def store(self, data: dict[str, Any]) -> None:
        session = self.cmd._pymol.session
        cards = getattr(session, "e2efold", {}).items()
        kept = {t: card for t, card in cards if PymolStructure(self.cmd, t).is_open}
        session.e2efold = kept | {self.tag: data}

    def set_values(self, scheme: Scheme, values: Mapping[ResidueId, float]) -> None:
        """Open-source PyMOL has no user properties. The B-factor is the pLDDT."""

    def colour(self, scheme: Scheme, values: Mapping[ResidueId, float]) -> None:
        colours = dict(zip(values, scheme.colours(values.values()), strict=True))

        by_atom = {
            atom.index: colours.get(residue, NO_VALUE)
            for residue, atoms in self.by_id().items()
            for atom in atoms
        }

        def colour_of(index: int) -> int:
            return RGB_COLOUR | int(by_atom.get(index, NO_VALUE)[1:], 16)

        self.cmd.alter(self.tag, "color = f(index)", space={"f": colour_of})
        self.cmd.recolor(self.tag)
        if self.name in self.cmd.get_names("objects", enabled_only=1):
            print(f" Coloured by {scheme.legend}.")

    def draw_pairs(self, rungs: Sequence[Rung]) -> None:
        group = f"{self.name}_pairs"
        sugars = {
            residue: f"{self.name} and index {atom.index}"
            for residue, atoms in self.by_id().items()
            for atom in reversed(atoms)
            if atom.name in ("C1'", "C1*")
        }
        for kind, colour in PAIR_COLOURS.items():
            self.cmd.delete(name := f"{group}_{kind}")
            for first, second, its_kind in rungs:
                if its_kind == kind and first in sugars and second in sugars:
                    ends = sugars[first], sugars[second]
                    self.cmd.distance(name, *ends, label=0, zoom=0)
            if name in self.cmd.get_names("objects"):
                self.cmd.set("dash_color", f"0x{colour[1:]}", name)
                self.cmd.set("dash_gap", 0, name)
                self.cmd.set("dash_radius", 0.5, name)
                self.cmd.group(group, name)

    def move(self, motion: np.ndarray) -> None:
        dragged = np.eye(4)
        if ttt := self.cmd.get_object_ttt(self.name):
            matrix = np.reshape(ttt, (4, 4))  # its last row is a shift that comes first
            rotation = matrix[:3, :3]
            dragged = rigid_motion(rotation, rotation @ matrix[3, :3] + matrix[:3, 3])
        own = np.linalg.inv(dragged) @ motion @ dragged
        self.cmd.transform_object(
            self.name, own.ravel().tolist(), state=0, homogenous=1
        )

    def focus(self) -> None:
        self.cmd.orient(self.tag)

    def show_alone(self) -> None:
        for group in self.cmd.get_names_of_type("object:group"):
            if self.name in (members := self.cmd.get_object_list(f"({group})") or ()):
                self.cmd.disable(" ".join(members))
        self.cmd.enable(self.name)

    def grey_command(self, chains: Sequence[str]) -> str:
        return f"color grey80, {self.spec(chains)}"

    def select_command(self, residue: ResidueId) -> str:
        atoms = self.by_id().get(residue, ())
        number = str(residue.number).replace("-", "\\-")
        named = f"{self._chain(residue.chain)} and resi {number}{residue.insertion}"
        if atoms and self.cmd.count_atoms(named) != len(atoms):
            named = f"{self.name} and index {'+'.join(str(a.index) for a in atoms)}"
        return f"select sele, {named}, enable=1"

    @property
    def _nucleic(self) -> str:
        return f"model {self.name} and polymer.nucleic"

    def _chain(self, chain: str) -> str:
        """A chain with no name counts as A."""
        blank = chain == "A" and "A" not in self.cmd.get_chains(self._nucleic)
        return f"{self.name} and chain " + ('""' if blank else chain)

    def _groups(self, chain: str) -> list[Group]:
        selection = f"{self._nucleic} and {self._chain(chain)}"
        state = self.cmd.get_object_state(self.name)
        return residues_of(self.cmd, selection, state, self.file)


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

    def _matrix(self, dragged: bool) -> np.ndarray:
        matrix = self.cmd.get_object_matrix(self.name, 1, int(dragged))
        return np.reshape(matrix, (4, 4))

    @cached_property
    def _grid(self) -> np.ndarray:
        """From indices to the map's own space. Only a session tells its skew."""
        session = self.cmd.get_session(self.name, partial=1, binary=1)
        (entry,) = (
            entry for entry in session["names"] if entry and entry[0] == self.name
        )
        corners = np.reshape(entry[5][2][0][SESSION_CORNERS], (8, 3))
        steps = np.array(self.cmd.get_volume_field(self.name, copy=0).shape) - 1
        return rigid_motion((corners[[1, 2, 4]] - corners[0]).T / steps, corners[0])


def _heavy_atoms(group: Group) -> list[Atom]:
    """Of alternate locations, the first."""
    residue, found = group[0], dict[str, Atom]()
    for a in group[1]:
        if a.symbol not in ("H", "D"):
            found.setdefault(
                a.name, Atom(residue, a.resn, a.name, a.symbol, a.coord, a.b)
            )
    return list(found.values())


def _tags(cmd: Any) -> list[str]:
    return [name for name in cmd.get_names("selections") if name.startswith(TAG_PREFIX)]
