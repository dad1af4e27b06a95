"""The user's pairs and restraints, in the terms of a patch."""

from dataclasses import replace

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.sequences import Record
from e2efold.formats.whole import WholeModel
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.restraints import OUTSIDE, AtomId, Ranges, Restraint
from e2efold.molecule.structure import Structure
from e2efold.prediction.options import Options
from e2efold.prediction.ranges import is_named, read_ranges
from e2efold.prediction.rebuilding.patch import Patch
from e2efold.prediction.rebuilding.plan import Plan
from e2efold.prediction.stated_pairs import StatedPairs
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.labels import listed, residue_label


def stated_pairs(plan: Plan, options: Options) -> StatedPairs | None:
    """Given for the chosen chains in full, or for the new residues alone."""
    if options.pairs is None:
        return None
    failure = None
    for mask in (plan.chosen, plan.new):
        own = np.flatnonzero(mask)
        try:
            stated = StatedPairs.read(
                options.pairs, Record("model", plan.rna.select(own).sequence)
            )
        except InputError as error:
            failure = failure or error
            continue
        assert stated is not None
        pairs = BasePairs.from_pairs(len(plan.rna), own[stated.pairs.indices])
        unpaired = tuple(own[list(stated.unpaired)].tolist())
        return StatedPairs(pairs, unpaired, stated.notes)
    raise InputError(
        f"{failure} Pairs are for all {plan.chosen.sum()} nt, or for the "
        f"{plan.new.sum()} that are built."
    )


def in_patch(stated: StatedPairs | None, plan: Plan, patch: Patch) -> StatedPairs:
    """What is stated of the new residues, and a note on the rest if it is untrue."""
    length = len(patch.indices)
    if stated is None:
        return StatedPairs(BasePairs(length))
    index = {whole: own for own, whole in enumerate(patch.indices.tolist())}
    partners, new = find_base_pairs(plan.rna).partners, plan.new
    pairs, unformed = [], []
    for i, j in stated.pairs.pairs:
        kept = [k for k in (i, j) if not new[k]]
        taken = any(partners[k] >= 0 and not new[partners[k]] for k in kept)
        if len(kept) < 2 and not taken and i in index and j in index:
            pairs.append((index[i], index[j]))
        elif partners[i] != j:
            unformed.append(_pair_label(plan.rna, i, j))
    unformed += [
        f"{residue_label(plan.rna, i)} unpaired"
        for i in stated.unpaired
        if partners[i] >= 0 and not new[i]
    ]
    notes = stated.notes
    if unformed:
        notes += (f"Kept residues would have to move for: {listed(unformed)}.",)
    unpaired = tuple(
        index[i] for i in stated.unpaired if i in index and partners[i] < 0
    )
    return StatedPairs(BasePairs.from_pairs(length, pairs), unpaired, notes)


def disobeyed(stated: StatedPairs, fold: Structure) -> tuple[str, ...]:
    """A sentence on each thing that was stated of the pairs and is not so."""
    if not stated.pairs.pairs and not stated.unpaired:
        return ()
    partners = find_base_pairs(fold).partners
    missing = [
        _pair_label(fold, i, j) for i, j in stated.pairs.pairs if partners[i] != j
    ]
    paired = [residue_label(fold, i) for i in stated.unpaired if partners[i] >= 0]
    found = {
        "Given pairs that did not form": missing,
        "Paired, though marked x": paired,
    }
    return tuple(f"{kind}: {listed(names)}." for kind, names in found.items() if names)


def _pair_label(structure: Structure, i: int, j: int) -> str:
    return f"{residue_label(structure, i)} with {residue_label(structure, j)}"


def ranges_of(
    restraints: tuple[Restraint, ...] | None,
    whole: WholeModel,
    plan: Plan,
    patch: Patch,
) -> Ranges | None:
    """An end may be any atom of the model: of a protein or a ligand too."""
    if restraints is None:
        return None
    rna, ids = plan.rna, patch.structure.residue_ids
    moving = {ids[i] for i in np.flatnonzero(patch.moving)}
    wanted = {end.number for one in restraints for end in one[:2]}
    named = {id_: own for id_, own in whole.residues() if id_.number in wanted}
    deleted = set(whole.rna.residue_ids) - set(rna.residue_ids)

    def kept(end: AtomId) -> tuple[AtomId, np.ndarray] | None:
        found = [id_ for id_ in rna.residue_ids if is_named(end, id_)]
        found = found or [i for i in named if is_named(end, i) and i not in deleted]
        if found[1:]:
            chains = listed([id_.chain for id_ in found])
            raise InputError(f"A restraint names {end}: say which chain, of {chains}.")
        if not found or found[0] in moving:
            return None
        atoms = named.get(found[0], ())
        atom = next((a for a in atoms if a.name.replace("*", "'") == end.atom), None)
        if atom is None:
            raise InputError(f"A restraint names {end}, which the model does not have.")
        return AtomId(*found[0], end.atom), np.array(atom.pos.tolist()) - patch.origin

    ranges = read_ranges(restraints, patch.structure.sequence, ids, kept)
    return ranges and _drawn_inside(ranges, patch)


def _drawn_inside(ranges: Ranges, patch: Patch) -> Ranges:
    """Tie kept ends to the patch's residues, so that they reshape the distograms."""
    structure = patch.structure
    index = {tuple(id_): i for i, id_ in enumerate(structure.residue_ids)}
    residues, slots = ranges.residues.copy(), ranges.slots.copy()
    outside = residues == OUTSIDE
    for k, side in np.argwhere(outside & ~outside[:, ::-1]).tolist():
        end = ranges.stated[k].second if side else ranges.stated[k].first
        if (i := index.get(end[:3])) is not None:
            apart = np.abs(structure.coordinates[i] - ranges.places[k, side]).max(1)
            for slot in np.flatnonzero(apart < 1e-3)[:1]:
                residues[k, side], slots[k, side] = i, slot
    return replace(ranges, residues=residues, slots=slots)
