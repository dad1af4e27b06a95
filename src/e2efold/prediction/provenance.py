"""What a prediction says about itself: how it was made, and what not to trust."""

from collections.abc import Sequence
from pathlib import Path

import e2efold
from e2efold.network.interface import Model
from e2efold.prediction.inputs import Inputs
from e2efold.prediction.options import Options
from e2efold.prediction.result import Provenance, Sample

NO_LIGANDS = "Ions and ligands are not modelled."
POOR_AGREEMENT = 0.8


def provenance(model: Model, inputs: Inputs, options: Options) -> Provenance:
    """Enough to make the prediction again."""
    evidence = {
        name: str(value) if isinstance(value, str | Path) else "given in memory"
        for name in ("shape", "msa", "templates", "native", "native_chain", "map")
        if (value := getattr(options, name)) is not None
    }
    if inputs.pairs is not None:
        evidence["pairs"] = inputs.sequence.split(inputs.pairs.dot_bracket())
    if options.region is not None:
        evidence["region"] = ",".join(f"{value:g}" for value in options.region)
    if options.resolution is not None:
        evidence["resolution"] = f"{options.resolution:g}"
    return Provenance(
        version=e2efold.__version__,
        model=model.name,
        kind=model.kind,
        device=model.device,
        seed=int(options.seed),
        recycles=options.recycles,
        converge=options.converge,
        refinement="none" if options.raw else _refinement(options),
        evidence=evidence,
    )


def caveats(
    model: Model, inputs: Inputs, options: Options, samples: Sequence[Sample]
) -> tuple[str, ...]:
    """The limits of these samples, in whole sentences."""
    best, length, notes = samples[0], len(inputs.sequence), []
    if options.raw:
        notes.append("These are the network's raw coordinates: not valid chemistry.")
    if len(samples) < options.samples:
        notes.append(
            f"Only {len(samples)} of {options.samples} samples are distinct fits."
            if best.map_fit
            else f"Only {len(samples)} of {options.samples} samples are valid."
        )
    if length > model.validated_length:
        notes.append(
            f"At {length:,} nt this RNA is beyond the {model.validated_length} nt "
            f"to which {model.kind} was validated."
        )
    if best.pair_agreement is not None and best.pair_agreement < POOR_AGREEMENT:
        notes.append(f"The model forms {best.pair_agreement:.0%} of the given pairs.")
    for result in (best.map_fit, best.comparison):
        notes += result.notes if result else ()
    return (*notes, NO_LIGANDS)


def _refinement(options: Options) -> str:
    return "amber" if options.minimize else "restraints"
