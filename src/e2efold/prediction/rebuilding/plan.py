"""What is to be built: from a selection, a new sequence, or what the file lacks."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from e2efold.errors import InputError
from e2efold.formats.structures import select_residues
from e2efold.formats.whole import WholeModel
from e2efold.molecule.chemistry import IDEAL_BASES, base_frames, intended_links
from e2efold.molecule.nucleotides import ATOM_MASK, GLYCOSIDIC_N, O3, O5, P
from e2efold.molecule.sequence import LETTERS, UNKNOWN, RnaSequence
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.molecule.template import GAP
from e2efold.prediction.ranges import LONGEST_STEP
from e2efold.prediction.rebuilding.editing import Edit, edited
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.labels import listed, residue_label, residue_ranges

EASY_STEP = 6.0
"""In Å, from phosphate to phosphate, as in a helix."""
BOND = 1.6
"""In Å, from O3' to P."""
NEW_LOOP = 3
"""So many unpaired mutations side by side make another loop, which is folded anew."""
MOST_NEIGHBOURS = 3
"""On each side of an insertion or a deletion, this many may give way to close it."""


@dataclass(frozen=True, eq=False)
class Plan:
    """All the RNA of a model, as it is to be. Masks have shape (L,)."""

    rna: Structure
    """A residue that is to be folded anew has no atoms; a mutant has its new base."""
    links: np.ndarray
    """Whether residues i and i + 1 are to be bonded, shape (L - 1,)."""
    new: np.ndarray
    chosen: np.ndarray
    """The chains that the user's sequence and pairs are about."""
    rigid: np.ndarray
    """Residues that do not move even at a joint: modified, or with two conformers."""
    cuts: np.ndarray
    """The residues beside an insertion or a deletion."""
    notes: tuple[str, ...] = ()

    @property
    def flanks(self) -> np.ndarray:
        """The kept residues that may move a little."""
        present = self.rna.atom_mask.any(1)
        return (self.beside(self.new) | self.cuts) & present & ~self.new & ~self.rigid

    @property
    def moving(self) -> np.ndarray:
        return self.new | self.flanks

    def beside(self, mask: np.ndarray) -> np.ndarray:
        """The residues that are linked to one of a mask."""
        before, after = mask[1:] & self.links, mask[:-1] & self.links
        return np.append(before, False) | np.append(False, after)

    def named(self, mask: np.ndarray) -> str:
        """Such as `A:37-72, B:5`."""
        return listed(residue_ranges(self.rna, np.flatnonzero(mask)))

    def stretches(self) -> list[np.ndarray]:
        """The indices of each unbroken run of moving residues."""
        own = np.flatnonzero(self.moving)
        apart = (np.diff(own) > 1) | ~self.links[own[:-1]]
        return np.split(own, np.flatnonzero(apart) + 1)

    def span(self, stretch: np.ndarray) -> float:
        """The distance in Å that a stretch has to bridge: 0 if an end is free."""
        first, last = stretch[0], stretch[-1]
        if not np.r_[False, self.links, False][[first, last + 1]].all():
            return 0.0
        ends = self.rna.coordinates[[first - 1, last + 1], [O3, P]]
        return float(np.nan_to_num(np.linalg.norm(ends[0] - ends[1])))

    def freed(self, mask: np.ndarray) -> Self:
        """With more residues to be folded anew."""
        atoms = np.where(mask[:, None, None], np.nan, self.rna.coordinates)
        rna = replace(self.rna, coordinates=atoms)
        return replace(self, rna=rna, new=self.new | mask)

    def widened(self, stretches: list[np.ndarray]) -> Self:
        """Free the flanks of those that hold an insertion or a deletion."""
        mask = np.zeros_like(self.new)
        for stretch in stretches:
            mask[stretch] = self.cuts[stretch].any()
        return self.freed(mask & self.flanks)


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
    present = rna.atom_mask.any(1)
    links = intended_links(rna) | (rna.sequence.linked & ~(present[1:] & present[:-1]))
    unknown = rna.sequence.codes == LETTERS.index(UNKNOWN)
    rigid = _mask(rna, whole.modified.keys() | whole.alternates) | unknown
    nothing = np.zeros(len(rna), bool)
    plan = Plan(rna, links, nothing, chosen, rigid, nothing)

    if residues is not None:
        plan = plan.freed(_selected(plan, residues))
    if sequence is not None:
        plan = _with_sequence(plan, sequence, {id_ for id_, _ in whole.residues()})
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
            f"The base of {plan.named(plan.new & unknown)} is unknown: give the sequence."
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


def _with_sequence(plan: Plan, sequence: RnaSequence, taken: set[ResidueId]) -> Plan:
    old = plan.rna
    chains = np.split(np.arange(len(old)), np.flatnonzero(~old.sequence.linked) + 1)
    names = [old.residue_ids[own[0]].chain for own in chains if plan.chosen[own[0]]]
    if len(names) != len(sequence.chains):
        raise InputError(
            f"The model has the RNA chains {listed(names)}, but the sequence has "
            f"{len(sequence.chains)}. Choose with `chain`, or join them with &."
        )
    wanted = iter(sequence.chains)
    edits = [
        edited(old, own, next(wanted), taken)
        if plan.chosen[own[0]]
        else Edit(letters, own, [old.residue_ids[i] for i in own])
        for own, letters in zip(chains, old.sequence.chains, strict=True)
    ]
    sequence = RnaSequence(tuple(edit.letters for edit in edits))
    sources = np.concatenate([edit.sources for edit in edits])
    inserted = sources == GAP
    mutant = ~inserted & (sequence.codes != old.sequence.codes[sources])
    atoms = np.where(inserted[:, None, None], np.nan, old.coordinates[sources])
    atoms[mutant] = _with_bases(atoms[mutant], sequence.codes[mutant])
    ids = tuple(id_ for edit in edits for id_ in edit.ids)
    rna = Structure(sequence, atoms, ids, old.b_factors[sources])

    chosen = plan.chosen[[own[0] for own in chains]][sequence.chain_index]
    as_before = (np.diff(sources) == 1) & ~inserted[:-1]
    links = sequence.linked & (~as_before | np.append(plan.links, False)[sources[:-1]])
    changed = links & ~as_before
    cuts = np.append(changed, False) | np.append(False, changed)
    new = chosen & (mutant | ~rna.atom_mask.any(1))
    deleted = ~np.isin(np.arange(len(old)), sources)
    result = Plan(rna, links, new, chosen, plan.rigid[sources] & ~new, cuts)
    changes = {
        "Mutated": listed([residue_label(rna, i) for i in np.flatnonzero(mutant)]),
        "Inserted": result.named(inserted),
        "Deleted": plan.named(deleted),
    }
    notes = tuple(f"{kind}: {places}." for kind, places in changes.items() if places)
    if not new.any():  # only deletions, whose neighbours are then what is built
        lost = replace(plan, links=old.sequence.linked).beside(deleted)
        result = replace(result, new=lost[sources])
    return replace(result, notes=notes).freed(_new_loops(rna, mutant, cuts))


def _with_bases(atoms: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Residues (n, SLOTS, 3) with other bases, in the planes of their own."""
    bases = IDEAL_BASES[codes, GLYCOSIDIC_N:] @ base_frames(atoms).swapaxes(1, 2)
    bases += atoms[:, GLYCOSIDIC_N, None]
    return np.concatenate([atoms[:, :GLYCOSIDIC_N], bases], axis=1)


def _new_loops(rna: Structure, mutant: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Runs of unpaired mutants, with any single residue between, that fold anew."""
    loose = mutant & (find_base_pairs(rna).partners < 0)
    runs = ndimage.label(loose | ndimage.binary_closing(loose | cuts, np.ones(2)))[0]
    counts = np.bincount(runs, loose + NEW_LOOP * cuts)
    return (runs > 0) & (counts[runs] >= NEW_LOOP) & (loose | ~cuts)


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
