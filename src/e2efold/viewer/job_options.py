"""From a viewer's keywords, which may hold open things, to the engine's options."""

from dataclasses import replace
from typing import Any

from e2efold.errors import InputError
from e2efold.molecule.restraints import Restraint
from e2efold.prediction.context import without_own_atoms
from e2efold.prediction.option import Kind
from e2efold.prediction.options import OPTIONS, Options
from e2efold.prediction.viewer_keywords import DRAWN_REACH, ENGINE_NAMES, keywords_of
from e2efold.templates.choice import NamedStructure
from e2efold.viewer.chains import Chains
from e2efold.viewer.frames import MapFrame
from e2efold.viewer.host import DrawnLines, SceneAtoms


def engine_options(
    command: str, keywords: dict[str, Any]
) -> tuple[Options, dict[str, str], MapFrame | None]:
    """The options; what to call the open things among them; and the map's frame.

    With a map, all is given in the frame of the map's file.
    """
    known = keywords_of(command)
    for keyword in keywords.keys() - known.keys():
        raise InputError(f"{keyword} is not one of {', '.join(known)}.")
    given = {ENGINE_NAMES.get(k, k): v for k, v in keywords.items() if v is not None}
    frame, labels = None, {}
    if isinstance(drawn := given.get("restraints"), DrawnLines):
        most, labels["restraints"] = given.pop("within", DRAWN_REACH), drawn.label
        given["restraints"] = [Restraint(*ends, 0.0, most) for ends in drawn.ends]
    elif "within" in given:
        raise InputError("`within` is for restraints that are drawn in the viewer.")
    if "map" in given:
        frame = MapFrame(given["map"])
        given["map"], labels["map"] = frame.density, frame.label
    for name, value in given.items():
        declared = OPTIONS[name]
        if frame and declared.kind is Kind.REGION:
            given[name] = frame.sphere(value)
        elif frame and declared.kind is Kind.ATOMS:
            each = declared.each(value)
            labels[name] = ",".join(getattr(one, "label", one) for one in each)
            turn, shift = frame.from_scene[:3, :3], frame.from_scene[:3, 3]
            given[name] = [
                one.points @ turn.T + shift if isinstance(one, SceneAtoms) else one
                for one in each
            ]
        elif declared.several:
            given[name] = [
                NamedStructure(one.label, one.read())
                if isinstance(one, Chains)
                else one
                for one in declared.each(value)
            ]
        elif isinstance(value, Chains):
            given[name], labels[name] = value.read(), value.label
            if frame:
                motion = frame.from_scene
                given[name] = given[name].moved(motion[:3, :3], motion[:3, 3])
    return Options.of(command, given), labels, frame


def apart_from(
    own: Chains | None, keywords: dict[str, Any]
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The keywords, less an open RNA's own atoms in its context, and notes on that."""
    context = OPTIONS["context"].each(keywords.get("context"))
    if not (own and context):
        return keywords, ()
    notes: tuple[str, ...] = ()
    for k, atoms in enumerate(context):
        if isinstance(atoms, SceneAtoms):
            points, said = without_own_atoms(atoms.points, [own.read()])
            context[k], notes = replace(atoms, points=points), notes + said
    return keywords | {"context": context}, notes
