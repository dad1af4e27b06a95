"""DEBFold's result, and the files that it can be saved as."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.diagram import draw_diagram
from e2efold.formats.dot_bracket import dot_bracket_text
from e2efold.formats.pair_tables import bpseq_text, ct_text
from e2efold.formats.results import FORMAT, FORMAT_VERSION
from e2efold.formats.sequences import DEFAULT_NAME
from e2efold.formats.text import file_suffix, write_text
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.decoding import expected_f1
from e2efold.secondary.design import TargetScores

SUFFIXES = (".dbn", ".ct", ".bpseq", ".svg", ".json")
LISTED_PROBABILITY = 0.05
"""Rarer pairs are left out of the JSON, to keep it small."""


@dataclass(frozen=True, eq=False)
class SecondaryStructure:
    """Predicted base pairs, and how likely each is."""

    sequence: RnaSequence
    pairs: BasePairs
    probabilities: np.ndarray
    """Of every possible pair: symmetric, shape (L, L), no row adding up to over 1."""
    notes: tuple[str, ...] = ()
    family: str | None = None
    """The Rfam family that guided the fold, if one did."""
    name: str = DEFAULT_NAME
    numbers: tuple[int, ...] | None = None
    """The residue numbers of a source structure, for the diagram."""
    free_energy: float | None = None
    """Of `pairs` less any pseudoknot, in kcal/mol, under Turner 2004 at 37 °C."""
    target: TargetScores | None = None
    """How well the sequence takes the structure that the user asked about."""

    @property
    def dot_bracket(self) -> str:
        """With `&` between chains."""
        return self.sequence.split(self.pairs.dot_bracket())

    @property
    def confidence(self) -> float:
        """The F1 score to expect if the probabilities are right, from 0 to 1."""
        return expected_f1(self.pairs, self.probabilities)

    def to_json(self) -> dict[str, Any]:
        """Pairs are `[i, j, probability]`, counted from 1."""
        chosen = set(self.pairs.pairs)
        likely = np.argwhere(np.triu(self.probabilities >= LISTED_PROBABILITY)).tolist()

        def listed(i: int, j: int) -> list[float]:
            return [i + 1, j + 1, round(float(self.probabilities[i, j]), 3)]

        return {
            "name": self.name,
            "length": len(self.sequence),
            "sequence": str(self.sequence),
            "dot_bracket": self.dot_bracket,
            "confidence": round(self.confidence, 3),
            "family": self.family,
            "free_energy": self.free_energy,
            **self._target_scores(),
            "pairs": [listed(i, j) for i, j in self.pairs.pairs],
            "other_pairs": [listed(i, j) for i, j in likely if (i, j) not in chosen],
            "notes": list(self.notes),
        }

    def _target_scores(self) -> dict[str, float | None]:
        if self.target is None:
            return {}
        chance = self.target.probability
        return {
            "target_probability": chance and float(f"{chance:.4g}"),
            "ensemble_defect": round(self.target.ensemble_defect, 4),
            "target_free_energy": self.target.free_energy,
        }

    def text(self, suffix: str) -> str:
        """The content of a file that ends in one of `SUFFIXES`."""
        name = "".join(c if c.isprintable() else " " for c in self.name)
        match suffix:
            case ".dbn":
                return dot_bracket_text(name, self.sequence, self.pairs)
            case ".ct":
                return ct_text(name, self.sequence, self.pairs)
            case ".bpseq":
                return bpseq_text(self.sequence, self.pairs)
            case ".svg":
                return self._repr_svg_()
            case ".json":
                stamp = {"format": FORMAT, "format_version": FORMAT_VERSION}
                return json.dumps(stamp | self.to_json()) + "\n"
        raise InputError(f"The file's name must end in one of {', '.join(SUFFIXES)}.")

    def save(self, path: str | Path) -> None:
        """Write the format that the extension names."""
        write_text(path, self.text(file_suffix(path)))

    def _repr_svg_(self) -> str:
        """The diagram, which Jupyter shows too."""
        title = "" if self.name == DEFAULT_NAME else self.name
        return draw_diagram(
            self.sequence,
            self.pairs,
            self.probabilities,
            title=title,
            numbers=self.numbers,
        )


def energy_lines(scores: dict[str, Any]) -> list[str]:
    """The free energy and any target's figures in `to_json`, for people to read."""
    lines = []
    if (energy := scores.get("free_energy")) is not None:
        knot = " without the pseudoknot" if "[" in scores["dot_bracket"] else ""
        lines.append(f"Free energy{knot}: {energy:.2f} kcal/mol")
    if "ensemble_defect" in scores:
        parts = [
            wording.format(scores[key])
            for key, wording in (
                ("target_probability", "probability {:.3g}"),
                ("ensemble_defect", "ensemble defect {:.3f}"),
                ("target_free_energy", "free energy {:.2f} kcal/mol"),
            )
            if scores[key] is not None
        ]
        lines.append(f"Target: {', '.join(parts)}")
    return lines
