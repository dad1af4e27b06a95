"""Score a model against an experimental structure."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from e2efold.errors import InputError
from e2efold.molecule.nucleotides import BACKBONE, C3
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.chemistry import clashscore
from e2efold.scoring.matching import chains_of, match_residues
from e2efold.scoring.metrics import lddt, pair_scores, tm_score
from e2efold.scoring.superposition import rmsd, superpose

SAME_RNA_IDENTITY = 0.8


@dataclass(frozen=True, eq=False)
class Comparison:
    """Scores over all matched residues, none pruned. Distances are in Å."""

    rmsd: float
    """Of the C3' atoms, after their least-squares fit."""
    rmsd_all_atom: float
    """Of the heavy atoms, after that same fit."""
    rmsd_in_place: float
    """Of the C3' atoms with no superposition, as for a model in a map."""
    tm_score: float
    """As US-align gives it for RNA, normalised by `native_length`."""
    lddt: float
    """Of the heavy atoms, from 0 to 1."""
    inf: float
    """Fidelity of the Watson-Crick and wobble pairs, from 0 to 1."""
    clashscore: float
    """Of the model alone."""
    identity: float
    """The share of matched residues that have the same base."""
    native_length: int
    """The residues with a C3' atom in `native_chains`."""
    native_chains: tuple[str, ...]
    model_indices: np.ndarray
    """The matched residues of the model, shape (n_residues,)."""
    native_indices: np.ndarray
    """Their counterparts, shape (n_residues,)."""
    rotation: np.ndarray
    translation: np.ndarray
    """`model.moved(rotation, translation)` lies on the native."""
    deviations: np.ndarray
    """Of each model residue's C3' after the fit; NaN if unmatched. Shape (L,)."""
    residue_lddt: np.ndarray
    """Of each model residue; NaN if unmatched. Shape (L,)."""
    notes: tuple[str, ...] = ()

    @property
    def n_residues(self) -> int:
        """How many residues are matched."""
        return len(self.model_indices)

    def superposed(self) -> Self:
        """The comparison as it is once the model has been moved onto the native."""
        return replace(
            self, rotation=np.eye(3), translation=np.zeros(3), rmsd_in_place=self.rmsd
        )

    def to_dict(self) -> dict[str, Any]:
        """The overall scores, ready for JSON."""
        scores = ("rmsd", "rmsd_all_atom", "rmsd_in_place", "tm_score", "lddt", "inf")
        return {
            **{name: round(getattr(self, name), 4) for name in scores},
            "clashscore": round(self.clashscore, 2),
            "n_residues": self.n_residues,
            "native_length": self.native_length,
            "native_chains": list(self.native_chains),
            "identity": round(self.identity, 4),
            "notes": list(self.notes),
        }


def compare(model: Structure, native: Structure) -> Comparison:
    """Match residues by sequence, superpose their C3' atoms, and score the model."""
    i, j, _ = match_residues(model, native)
    placed = model.atom_mask[i, C3] & native.atom_mask[j, C3]
    i, j = i[placed], j[placed]
    if len(i) < 3:
        raise InputError("The model and the native share fewer than three C3' atoms.")
    same = model.sequence.codes[i] == native.sequence.codes[j]
    ours, theirs = model.coordinates[i], native.coordinates[j]
    ours[~same, len(BACKBONE) :] = np.nan  # unlike bases have no atoms in common

    rotation, translation = superpose(ours[:, C3], theirs[:, C3])
    moved = ours @ rotation.T + translation
    local = lddt(ours, theirs)
    deviations, residue_lddt = np.full((2, len(model)), np.nan)
    deviations[i] = np.linalg.norm(moved[:, C3] - theirs[:, C3], axis=-1)
    residue_lddt[i] = local.per_residue
    native_length = int((chains_of(native, j) & native.atom_mask[:, C3]).sum())
    return Comparison(
        rmsd=rmsd(moved[:, C3], theirs[:, C3]),
        rmsd_all_atom=rmsd(moved, theirs),
        rmsd_in_place=rmsd(ours[:, C3], theirs[:, C3]),
        tm_score=tm_score(ours[:, C3], theirs[:, C3], native_length),
        lddt=float(np.nan_to_num(local.overall)),
        inf=pair_scores(_pairs_among(model, i), _pairs_among(native, j)).inf,
        clashscore=clashscore(model),
        identity=float(same.mean()),
        native_length=native_length,
        native_chains=_chain_names(native, j),
        model_indices=i,
        native_indices=j,
        rotation=rotation,
        translation=translation,
        deviations=deviations,
        residue_lddt=residue_lddt,
        notes=_notes(native, j, native_length, float(same.mean())),
    )


def _pairs_among(structure: Structure, residues: np.ndarray) -> BasePairs:
    """The pairs within a list of residues, by their places in that list."""
    place = np.full(len(structure), -1)
    place[residues] = np.arange(len(residues))
    pairs = place[find_base_pairs(structure).indices]
    return BasePairs.from_pairs(len(residues), pairs[(pairs >= 0).all(axis=1)])


def _chain_names(structure: Structure, residues: np.ndarray) -> tuple[str, ...]:
    return tuple(dict.fromkeys(structure.residue_ids[i].chain for i in residues))


def _notes(
    native: Structure, matched: np.ndarray, length: int, identity: float
) -> tuple[str, ...]:
    notes = []
    if not chains_of(native, matched).all():
        names = ", ".join(_chain_names(native, matched))
        notes.append(f"Of the native's RNA chains, the scores use {names}.")
    if len(matched) < 0.9 * length:
        notes.append(
            f"The model covers {len(matched)} of the native's {length} residues, "
            "which caps its TM-score."
        )
    if identity < SAME_RNA_IDENTITY:
        notes.append(
            f"The sequences are only {identity:.0%} identical, so residues may be "
            "matched wrongly."
        )
    return tuple(notes)
