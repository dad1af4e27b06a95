"""What we keep with a model, so that its report and links outlast a saved session."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.results import Result
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import ResidueId
from e2efold.viewer.colours import SCHEMES
from e2efold.viewer.host import OpenStructure
from e2efold.viewer.report import Report

if TYPE_CHECKING:
    from e2efold.scoring.compare import Comparison

FORMAT_VERSION = 1
ALIGNED_ERROR_FILE = ".pae.json"


@dataclass(frozen=True, eq=False)
class Card:
    """One result: a model's, a comparison's, or a secondary structure."""

    report: Report
    sequence: RnaSequence
    residue_ids: tuple[ResidueId, ...]
    pairs: BasePairs
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """By key of `colours.SCHEMES`; NaN where a residue has none. Each of shape (L,)."""
    result: Result | None = None
    """The files of a model that we made."""
    probabilities: np.ndarray | None = None
    """DEBFold's, shape (L, L). These are not stored."""

    @classmethod
    def of(cls, structure: OpenStructure) -> Self | None:
        """The card that a structure was given."""
        data = structure.stored()
        if data is None:
            return None
        if data["version"] > FORMAT_VERSION:
            raise InputError(
                f"{structure.name} was made by a later E2EFold; update it."
            )
        sequence = RnaSequence.from_string(data["sequence"])
        return cls(
            Report(**data["report"]),
            sequence,
            tuple(ResidueId(*residue) for residue in data["residues"]),
            BasePairs.from_pairs(len(sequence), data["pairs"]),
            {key: np.array(values) for key, values in data["values"].items()},
            data["result"] and Result(**data["result"]),
        )

    def attach(self, structure: OpenStructure) -> None:
        """Store this with a structure, as plain data that sessions can hold."""
        for key in self.values:
            structure.set_values(SCHEMES[key], self.by_residue(key))
        structure.store(
            {
                "version": FORMAT_VERSION,
                "report": asdict(self.report),
                "sequence": str(self.sequence),
                "residues": [list(residue) for residue in self.residue_ids],
                "pairs": self.pairs.indices.tolist(),
                "values": {key: values.tolist() for key, values in self.values.items()},
                "result": self.result and json.loads(json.dumps(asdict(self.result))),
            }
        )

    def merged_into(self, earlier: "Card | None") -> "Card":
        """Add this comparison to a model's own card, in place of an earlier one."""
        if earlier is None or earlier.result is None:
            return self
        places = {residue: place for place, residue in enumerate(self.residue_ids)}
        rows = [places.get(residue, -1) for residue in earlier.residue_ids]
        added = {
            k: np.append(values, np.nan)[rows] for k, values in self.values.items()
        }
        labels = {label for label, _ in self.report.rows}
        kept = [row for row in earlier.report.rows if row[0] not in labels]
        notes = list(dict.fromkeys([*self.report.notes, *earlier.report.notes]))
        report = Report(earlier.report.title, [*kept, *self.report.rows], notes=notes)
        return replace(earlier, report=report, values=earlier.values | added)

    def by_residue(self, key: str) -> dict[ResidueId, float]:
        """One kind of value, for the residues that have it."""
        values = zip(self.residue_ids, self.values[key].tolist(), strict=True)
        return {residue: value for residue, value in values if np.isfinite(value)}

    @property
    def aligned_error_text(self) -> str | None:
        """The JSON file of the predicted aligned error."""
        return self.result.files.get(ALIGNED_ERROR_FILE) if self.result else None

    def diagram(self) -> str:
        """The secondary structure as SVG, coloured by pLDDT or pair probability."""
        from e2efold.formats.diagram import draw_diagram  # ViennaRNA loads slowly

        plddt = self.values.get("plddt")
        return draw_diagram(
            self.sequence,
            self.pairs,
            self.probabilities,
            colours=None if plddt is None else SCHEMES["plddt"].colours(plddt),
            numbers=[residue.number for residue in self.residue_ids],
        )


def is_prediction(structure: OpenStructure) -> bool:
    """Whether we made this model, which then cannot stand in for a native unasked."""
    return bool((structure.stored() or {}).get("result"))


def comparison_values(scores: "Comparison") -> dict[str, np.ndarray]:
    """The per-residue values of a comparison, as `Card.values` names them."""
    return {"deviation": scores.deviations, "lddt": scores.residue_lddt}
