"""The wording of a model's report, for the shell and the viewers alike.

It is made from a sample's JSON, which is all that a batch keeps of an earlier run.
"""

from collections.abc import Mapping
from typing import Any

Row = tuple[str, str]
Scores = Mapping[str, Any]


def evidence_fields(sample: Scores) -> list[Row]:
    """What became of the given pairs, and which templates were used."""
    rows = []
    if sample["pair_agreement"] is not None:
        formed = f"{sample['pair_agreement']:.0%} formed"
        rows.append(("Given pairs", f"{formed}, and {sample['added_pairs']} added"))
    text = "{name}: {identity:.0%} identical, covers {coverage:.0%}"
    return rows + [("Template", text.format(**use)) for use in sample["templates"]]


def map_fields(sample: Scores) -> list[Row]:
    """How well it fits its map, if it is in one."""
    return list(sample["map_fit"]["report"].items()) if sample["map_fit"] else []


def summary(sample: Scores) -> str:
    """One line on a sample, to compare it with others."""
    parts = [f"pLDDT {sample['mean_plddt']:.1f}"]
    parts += [f"{label.lower()} {text}" for label, text in map_fields(sample)[:1]]
    if sample["comparison"]:
        text = "RMSD {rmsd:.2f} Å  TM-score {tm_score:.3f}"
        parts.append(text.format(**sample["comparison"]))
    if sample["templates"]:
        text = "template {name} ({identity:.0%} identical, covers {coverage:.0%})"
        parts.append(text.format(**sample["templates"][0]))
    return "  ".join(parts)


def other_sample_fields(prediction: Scores) -> list[Row]:
    """A line for each sample after the best."""
    others = enumerate(prediction["other_samples"], start=2)
    return [(f"Sample {rank}", summary(sample)) for rank, sample in others]
