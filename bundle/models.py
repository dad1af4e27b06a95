"""ChimeraX's structures and maps, as `e2efold.viewer.host` describes them."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from chimerax.atomic import AtomicStructure, Chain, Residue, Residues, concatenate
from chimerax.core.colors import Color
from chimerax.core.commands import run
from chimerax.geometry import Place

from e2efold.molecule.structure import ResidueId
from e2efold.viewer.colours import NO_VALUE, PAIR_COLOURS, Scheme
from e2efold.viewer.host import Atom, Rung, Spec, homogeneous
from e2efold.viewer.strands import strand_ids

if TYPE_CHECKING:
    from e2efold.formats.maps import DensityMap

CARD_ATTRIBUTE = "e2efold_card"
PAIRS_GROUP = "base pairs"
REGISTRANT = "E2EFold"


def residue_ids(residues: Residues) -> list[ResidueId]:
    """Our names for ChimeraX's residues."""
    chains = [chain.strip() or "A" for chain in residues.chain_ids]
    codes = [code.strip() for code in residues.insertion_codes]
    return list(map(ResidueId, chains, residues.numbers.tolist(), codes))


@dataclass(frozen=True)
class ChimeraXStructure:
    """An `OpenStructure`."""

    model: AtomicStructure

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def is_open(self) -> bool:
        return not self.model.deleted

    @property
    def file(self) -> Path | None:
        name = getattr(self.model, "filename", None)
        return Path(name) if name else None

    def spec(self, chains: Sequence[str] = ()) -> Spec:
        named = set(chains) <= set(self.model.chains.chain_ids)
        part = "/" + ",".join(chains) if chains and named else ""
        return Spec(f"#{self.model.id_string}{part}")

    def nucleic_chains(self) -> list[str]:
        return list(self._chains())

    def chain_names(self) -> list[str]:
        return [name.strip() or "A" for name in self.model.residues.unique_chain_ids]

    def model_count(self) -> int:
        if self.file is None or len(self.model.id) == 1:
            return 1
        siblings = self.model.parent.child_models()
        return sum(
            getattr(m, "filename", None) == self.model.filename for m in siblings
        )

    def residues(self, chain: str) -> list[list[Atom]]:
        residues = self._residues_of(chain)
        atoms = residues.atoms.filter(residues.atoms.element_numbers > 1)
        named = list(zip(residue_ids(residues), residues.names, strict=True))
        found: list[list[Atom]] = [[] for _ in named]
        for row, *rest in zip(
            residues.indices(atoms.residues),
            atoms.names,
            atoms.element_names,
            atoms.scene_coords.tolist(),
            atoms.bfactors.tolist(),
            strict=True,
        ):
            found[row].append(Atom(*named[row], *rest))
        return found

    def by_id(self, chains: Sequence[str] | None = None) -> dict[ResidueId, Residue]:
        """The nucleotides of some chains or of all, as the engine names them."""
        found: dict[ResidueId, Residue] = {}
        for chain in chains or self.nucleic_chains():
            ids = strand_ids(self, chain, self.residues(chain))
            found |= dict(zip(ids, self._residues_of(chain), strict=True))
        return found

    def full_sequence(self, chain: str) -> list[ResidueId | str] | None:
        whole, *more = self._chains()[chain]
        if more:
            return None
        ids = iter(residue_ids(whole.existing_residues))
        pairs = zip(whole.residues, whole.characters, strict=True)
        return [letter if residue is None else next(ids) for residue, letter in pairs]

    def stored(self) -> dict[str, Any] | None:
        return getattr(self.model, CARD_ATTRIBUTE, None)

    def store(self, data: dict[str, Any]) -> None:
        AtomicStructure.register_attr(self.model.session, CARD_ATTRIBUTE, REGISTRANT)
        setattr(self.model, CARD_ATTRIBUTE, data)

    def set_values(self, scheme: Scheme, values: Mapping[ResidueId, float]) -> None:
        session, name = self.model.session, scheme.attribute
        Residue.register_attr(session, name, REGISTRANT, attr_type=float)
        for id_, residue in self.by_id().items():
            if id_ in values:
                setattr(residue, name, values[id_])
            elif hasattr(residue, name):
                delattr(residue, name)

    def colour(self, scheme: Scheme, values: Mapping[ResidueId, float]) -> None:
        palette = ":".join(f"{level:g},{colour}" for level, colour in scheme.stops)
        self._run(
            f"color byattribute r:{scheme.attribute} {self.spec()} target acf "
            f"palette {palette} noValueColor {NO_VALUE}"
        )
        if _can_draw_text():
            labels = [f"{level:g}" for level, _ in scheme.stops]
            labels[0] += f" ({scheme.label})"
            keys = (
                f'"{c}:{text}"'
                for (_, c), text in zip(scheme.stops, labels, strict=True)
            )
            self._run(
                f"key {' '.join(keys)} pos 0.03,0.05 size 0.02,0.22 fontSize 14 "
                "numericLabelSpacing equal justification left labelOffset 4"
            )

    def draw_pairs(self, rungs: Sequence[Rung]) -> None:
        group, residues = self.model.pseudobond_group(PAIRS_GROUP), self.by_id()
        group.clear()
        group.dashes = 0
        for *ends, kind in rungs:
            atoms = [residues[e].find_atom("C1'") for e in ends if e in residues]
            if len(atoms) == 2 and all(atoms):
                bond = group.new_pseudobond(*atoms)
                bond.color = Color(PAIR_COLOURS[kind]).uint8x4()
                bond.halfbond, bond.radius = False, 0.45
                for atom in atoms:
                    atom.display = True

    def move(self, motion: np.ndarray) -> None:
        self.model.scene_position = Place(motion[:3]) * self.model.scene_position

    def focus(self) -> None:
        self._run(f"view {self.spec()} clip false")

    def show_alone(self) -> None:
        if len(self.model.id) > 1:
            for sibling in self.model.parent.child_models():
                sibling.display = False
        self.model.display = True

    def grey_command(self, chains: Sequence[str]) -> str:
        return f"color {self.spec(chains)} silver target acf"

    def select_command(self, residue: ResidueId) -> str:
        if found := self.by_id().get(residue):
            (residue,) = residue_ids(Residues([found]))
        chain, number, insertion = residue
        return f"select {self.spec([chain])}:{number}{insertion}"

    def show_nucleotides(self) -> None:
        """A ribbon and filled rings, which draw far faster than slabs."""
        residues = self.model.residues
        residues.ribbon_displays = residues.ring_displays = True
        residues.atoms.draw_modes = residues.atoms.STICK_STYLE

    def _chains(self) -> dict[str, list[Chain]]:
        """A TER record splits a chain into pieces of one name."""
        chains: dict[str, list[Chain]] = {}
        for piece in self.model.chains:
            if piece.polymer_type == Residue.PT_NUCLEIC:
                chains.setdefault(piece.chain_id.strip() or "A", []).append(piece)
        return chains

    def _residues_of(self, chain: str) -> Residues:
        return concatenate([piece.existing_residues for piece in self._chains()[chain]])

    def _run(self, command: str) -> None:
        silent, self.model.session.silent = self.model.session.silent, True
        try:
            run(self.model.session, command, log=False)
        finally:
            self.model.session.silent = silent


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


def _can_draw_text() -> bool:
    """A key's labels need Qt, which `--nogui` does not start."""
    widgets = sys.modules.get("Qt.QtWidgets")
    return bool(widgets and widgets.QApplication.instance())
