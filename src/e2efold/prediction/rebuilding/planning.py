"""What is to be built: from a selection, a new sequence, or what the file lacks."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import ndimage

from e2efold.errors import InputError
from e2efold.formats.structures import select_residues
from e2efold.formats.whole import WholeModel
from e2efold.molecule.chemistry import intended_links
from e2efold.molecule.nucleotides import ATOM_MASK, O5
from e2efold.molecule.sequence import LETTERS, UNKNOWN, RnaSequence
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.prediction.ranges import LONGEST_STEP
from e2efold.prediction.rebuilding.changes import with_sequence
from e2efold.prediction.rebuilding.plan import BOND, Plan
from e2efold.scoring.labels import residue_label

EASY_STEP = 6.0
"""In Å, from phosphate to phosphate, as in a helix."""
MOST_NEIGHBOURS = 3
"""On each side of an insertion or a deletion, this many may give way to close it."""


def make_plan(
    whole: WholeModel,
    residues: str | Collection[ResidueId] | None,
    sequence: RnaSequence | None,
    chain: str | None,
) -> Plan:
    """Refuse, naming the place, whatever cannot be built."""
    rna = whole.rna
    if chain and ":" in chain:
        raise InputError(f"Name whole chains, not {chain}; `residues` takes a range.")
    chosen = _mask(rna, select_residues(rna, chain, "The model").residue_ids)
    present = np.any(rna.atom_mask, 1)
    links = intended_links(rna) | (rna.sequence.linked & ~(present[1:] & present[:-1]))
    unknown = rna.sequence.codes == LETTERS.index(UNKNOWN)
    rigid = _mask(rna, whole.modified.keys() | whole.alternates) | unknown
    nothing = np.zeros(len(rna), bool)
    plan = Plan(rna, links, nothing, chosen, rigid, nothing)

    if residues is not None:
        plan = plan.freed(_selected(plan, residues))
    if sequence is not None:
        plan = with_sequence(plan, sequence, {id_ for id_, _ in whole.residues()})
    elif residues is None:
        plan = _with_unmodelled(plan, unknown)
    if not plan.new.any():
        reason = (
            "The model has this sequence already, and no residue is missing."
            if sequence
            else "The file lists no residue that it does not model. Name the residues "
            "to rebuild, or give the full sequence."
        )
        raise InputError(" ".join([*plan.notes, reason]))
    unknown = plan.rna.sequence.codes == LETTERS.index(UNKNOWN)
    if (plan.new & unknown).any():
        raise InputError(
            f"The base of {plan.named(plan.new & unknown)} is unknown: give a sequence."
        )
    return _within_reach(plan)


def _mask(rna: Structure, ids: Collection[ResidueId]) -> np.ndarray:
    wanted = set(ids)
    return np.array([id_ in wanted for id_ in rna.residue_ids])


def _selected(plan: Plan, residues: str | Collection[ResidueId]) -> np.ndarray:
    """A range with no chain is in the first of the chosen chains."""
    if isinstance(residues, str) and residues.strip():
        parts = "".join(residues.split()).split(",")
        chain = plan.rna.residue_ids[int(plan.chosen.argmax())].chain
        names = {id_.chain for id_ in plan.rna.residue_ids}
        for k, part in enumerate(parts):
            if ":" in part:
                chain = part.partition(":")[0]
            elif part.lstrip("-")[:1].isdigit() and part not in names:
                parts[k] = f"{chain}:{part}"
        residues = select_residues(plan.rna, ",".join(parts), "The model").residue_ids
    mask = _mask(plan.rna, () if isinstance(residues, str) else residues)
    if not mask.any():
        raise InputError("The selection holds no RNA residue of the model.")
    if (stray := mask & ~plan.chosen).any():
        raise InputError(f"{plan.named(stray)} is not in the chosen chain.")
    return mask


def _with_unmodelled(plan: Plan, unknown: np.ndarray) -> Plan:
    """Build missing residues, and complete those that lack more than a phosphate."""
    rna = plan.rna
    lacking = (ATOM_MASK[rna.sequence.codes] & ~rna.atom_mask)[:, O5 + 1 :].any(1)
    absent = ~rna.atom_mask.any(1)
    gaps = ndimage.label(absent)[0] * len(rna) + rna.sequence.chain_index
    blind = np.isin(gaps, gaps[absent & unknown]) & plan.chosen
    new = (absent | (lacking & ~plan.rigid)) & plan.chosen & ~blind
    note = f"{plan.named(blind)} is not built, since not all its bases are known."
    return replace(plan, new=new, notes=(note,) * bool(blind.any()))


def _within_reach(plan: Plan) -> Plan:
    for _ in range(MOST_NEIGHBOURS):
        taut = [s for s in plan.stretches() if plan.span(s) > EASY_STEP * len(s) + BOND]
        plan = plan.widened(taut)
    for stretch in plan.stretches():
        if (span := plan.span(stretch)) > (reach := LONGEST_STEP * len(stretch) + BOND):
            ends = (residue_label(plan.rna, i) for i in stretch[[0, -1]] + [-1, 1])
            raise InputError(
                f"The gap between {' and '.join(ends)} is {span:.0f} Å wide, but the "
                f"{len(stretch)} residues in it reach {reach:.0f} Å at most. Check the "
                "sequence, or rebuild more residues on either side."
            )
    return plan
