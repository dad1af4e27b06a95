"""ChimeraX's parsers for our arguments."""

import re
from typing import Any

from chimerax.atomic import AtomsArg, PseudobondsArg, Residue, Residues
from chimerax.core.commands import (
    Annotation,
    AnnotationError,
    AtomSpecArg,
    FloatsArg,
    next_token,
)
from chimerax.e2efold.maps import ChimeraXMap
from chimerax.e2efold.models import NOT_DRAWN, ChimeraXStructure, residue_ids

from e2efold.errors import InputError
from e2efold.formats.text import is_file
from e2efold.molecule.restraints import AtomId
from e2efold.viewer.chains import Chains, one_structure
from e2efold.viewer.frames import enclosing_sphere
from e2efold.viewer.host import DrawnLines, SceneAtoms

Parsed = tuple[Any, str, str]
"""The value, the text that was used, and the rest of the command."""
NO_SPEC = re.compile(r"[ACGUT&]+|none|.*(\.[a-z]\w*|\\.*)", re.IGNORECASE)
"""Text that might pass for an atom specifier: a sequence, or a file's name."""


class ChainsArg(Annotation):
    """RNA residues of one structure."""

    name = "RNA chains"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        return cls.evaluate(AtomSpecArg.parse(text, session), session)

    @classmethod
    def evaluate(cls, parsed: Parsed, session: Any) -> Parsed:
        """Turn an atom specifier into `Chains`."""
        spec, used, rest = parsed
        residues = spec.evaluate(session).atoms.unique_residues
        nucleic = residues.filter(residues.polymer_types == Residue.PT_NUCLEIC)
        if not len(nucleic):
            raise AnnotationError(f"{used} holds no RNA")
        structure = _one_structure(nucleic.unique_structures, used)
        chosen = nucleic & structure.model.residues
        whole = not re.search("[/:@]", used) and len(chosen) == sum(
            structure.model.residues.polymer_types == Residue.PT_NUCLEIC
        )
        if whole:
            return Chains(structure), used, rest
        names = {residue.chain for residue in residue_ids(chosen)}
        known = structure.by_id([n for n in structure.nucleic_chains() if n in names])
        members = set(chosen)
        ids = frozenset(id_ for id_, residue in known.items() if residue in members)
        return Chains(structure, ids), used, rest


class SourceArg(Annotation):
    """Open chains, or text: a sequence or a file's name."""

    name = "a sequence, RNA chains or a file"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        token, used, rest = next_token(text)
        if not (is_file(token) or NO_SPEC.fullmatch(token) or token != used):
            try:
                parsed = AtomSpecArg.parse(text, session)
            except AnnotationError:
                if token.startswith("#"):
                    raise
            else:
                return ChainsArg.evaluate(parsed, session)
        return token, used, rest


class ContextArg(Annotation):
    """Atoms of any kind, or a file's name."""

    name = "atoms or a file"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        token, used, rest = next_token(text)
        if is_file(token) or NO_SPEC.fullmatch(token):
            return token, used, rest
        atoms, used, rest = AtomsArg.parse(text, session)
        solvent = atoms.structure_categories == "solvent"
        heavy = atoms.filter((atoms.element_numbers > 1) & ~solvent)
        if not len(heavy):
            raise AnnotationError(f"{used} holds no atoms but water")
        return SceneAtoms(used, heavy.scene_coords), used, rest


class RestraintsArg(Annotation):
    """Pseudobonds, the word `distances` for those of that command, or a file's name."""

    name = "pseudobonds, distances or a file"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        token, used, rest = next_token(text)
        if token == "distances":
            group = session.pb_manager.get_group(token, create=False)
            bonds = group.pseudobonds if group else ()
        elif is_file(token) or NO_SPEC.fullmatch(token):
            return token, used, rest
        else:
            bonds, used, rest = PseudobondsArg.parse(text, session)
        drawn = [bond.atoms for bond in bonds if bond.group.name not in NOT_DRAWN]
        if not drawn:
            raise AnnotationError(f"{used} holds no pseudobonds")
        ends = tuple((_atom_id(first), _atom_id(second)) for first, second in drawn)
        return DrawnLines(used, ends), used, rest


class TextArg(Annotation):
    """Text that may be a Windows path, so that a backslash is no escape."""

    name = "a text string"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        return next_token(text)


class StructureArg(Annotation):
    """A structure, or a group of samples for its best."""

    name = "a model"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        chains, used, rest = ChainsArg.parse(text, session)
        return chains.structure, used, rest


class DensityArg(Annotation):
    """An open map."""

    name = "a density map"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        from chimerax.map import MapArg

        volume, used, rest = MapArg.parse(text, session)
        return ChimeraXMap(volume), used, rest


class RegionArg(Annotation):
    """A sphere of the scene: four numbers, or the one around markers or atoms."""

    name = "x,y,z,radius or atoms"

    @classmethod
    def parse(cls, text: str, session: Any) -> Parsed:
        if re.match(r"[-+.\d]", text):
            numbers, used, rest = FloatsArg.parse(text, session)
            if len(numbers) != 4:
                raise AnnotationError("Expected four numbers: x,y,z,radius")
            return tuple(numbers), used, rest
        atoms, used, rest = AtomsArg.parse(text, session)
        try:
            return enclosing_sphere(atoms.scene_coords, atoms.radii), used, rest
        except InputError as error:
            raise AnnotationError(str(error)) from None


def _atom_id(atom: Any) -> AtomId:
    ((chain, number, insertion),) = residue_ids(Residues([atom.residue]))
    return AtomId(chain, number, insertion, atom.name.replace("*", "'"))


def _one_structure(models: Any, used: str) -> ChimeraXStructure:
    models = sorted(models, key=lambda model: model.id)
    groups = {model.id[:-1] or model.id for model in models}
    try:
        return one_structure(
            list(map(ChimeraXStructure, models)), len(groups) == 1, used
        )
    except InputError as error:
        raise AnnotationError(str(error).removesuffix(".")) from None
