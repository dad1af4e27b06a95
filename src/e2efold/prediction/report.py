"""The wording of a model's report, for the shell and the viewers alike.

It is made from a sample's JSON, which is all that a batch keeps of an earlier run.
"""

from collections.abc import Mapping
from typing import Any

Row = tuple[str, str]
Scores = Mapping[str, Any]
CONFIDENCE_WORDS = (
    (90, "very high"),
    (70, "locally confident"),
    (50, "low"),
    (0, "very low"),
)
"""pLDDT speaks of each residue's surroundings, not of how helices are arranged."""
IN_PLACE = "RMSD in place"


def sample_fields(made: Scores, sample: Scores) -> list[Row]:
    """All the scores of one sample. `made` is the provenance."""
    plddt, fit = sample["mean_plddt"], sample["map_fit"]
    word = next(word for least, word in CONFIDENCE_WORDS if round(plddt) >= least)
    rows = [
        ("Model", "{model} on {device}, seed {seed}".format_map(made)),
        ("Mean pLDDT", f"{plddt:.1f} ({'before the map' if fit else word})"),
        *evidence_fields(sample),
        *map_fields(sample),
    ]
    if scores := sample["comparison"]:
        rows += comparison_rows(scores, made["evidence"].get("native"), bool(fit))
    return rows


def comparison_rows(scores: Scores, native: str | None, in_place: bool) -> list[Row]:
    """How close a model is to the native of that name."""
    from e2efold.scoring.compare import comparison_fields  # SciPy loads slowly

    rows = [("Native", native)] if native else []
    rows += comparison_fields(dict(scores))
    text = f"{scores['rmsd_in_place']:.2f} Å where it lies, with no superposition"
    return rows + [(IN_PLACE, text)] * in_place


def evidence_fields(sample: Scores) -> list[Row]:
    """What became of the given pairs and restraints, and which templates were used."""
    rows = []
    if sample["pair_agreement"] is not None:
        formed = f"{sample['pair_agreement']:.0%} formed"
        if "added_pairs" in sample:  # the first release did not count them
            formed += f", and {sample['added_pairs']} added"
        rows.append(("Given pairs", formed))
    if restraints := sample.get("restraints"):
        rows += [(label, text) for label, text in restraints["report"]]
    text = "{name}: {identity:.0%} identical, covers {coverage:.0%}"
    return rows + [("Template", text.format(**use)) for use in sample["templates"]]


def map_fields(sample: Scores) -> list[Row]:
    """How well it fits its map, if it is in one."""
    if not (fit := sample["map_fit"]):
        return []
    headline = {"Map correlation": f"{fit['correlation']:.3f}"}
    return list(fit.get("report", headline).items())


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
