"""`e2efold.predict`, `e2efold.debfold` and `e2efold.compare`.

Each takes what a user has at hand, text or a path, as well as the engine's own types.
Wrong input raises `InputError`.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from e2efold.formats.sequences import DEFAULT_NAME, Record, read_record
from e2efold.molecule.sequence import MAX_LENGTH_2D, MAX_LENGTH_3D, RnaSequence

if TYPE_CHECKING:
    import numpy as np

    from e2efold.formats.maps import DensityMap
    from e2efold.molecule.pairs import BasePairs
    from e2efold.molecule.structure import Structure
    from e2efold.prediction.result import Prediction
    from e2efold.scoring.compare import Comparison
    from e2efold.secondary.fold import SecondaryStructure

Source = str | Path | RnaSequence | Record


def predict(
    source: Source,
    *,
    chain: str | None = None,
    model: str | Path = "compact",
    pairs: "str | Path | BasePairs | None" = None,
    shape: "str | Path | np.ndarray | None" = None,
    msa: str | Path | None = None,
    templates: "str | Path | Structure | None" = None,
    native: "str | Path | Structure | None" = None,
    native_chain: str | None = None,
    map: "str | Path | DensityMap | None" = None,
    resolution: float | None = None,
    region: tuple[float, float, float, float] | None = None,
    trim: bool = False,
    samples: int = 1,
    seed: int = 0,
    recycles: int | None = None,
    converge: bool = False,
    minimize: bool = True,
    raw: bool = False,
    device: str = "auto",
    progress: Callable[[str], None] = lambda _stage: None,
) -> "Prediction":
    """Predict the all-atom 3D structure of one RNA or complex.

    `source` is a sequence with `&` between chains, or a FASTA or structure file, of
    which `chain` picks a part such as `A:10-80`. `progress` is told each stage. The
    other keywords are those of `e2efold predict`, and the fields of `Options`.
    """
    arguments = locals().copy()
    from e2efold.prediction import pipeline
    from e2efold.prediction.options import Options

    options = Options.pick(arguments)
    return pipeline.predict(_record(source, chain, MAX_LENGTH_3D), options, progress)


def debfold(
    source: Source,
    *,
    chain: str | None = None,
    shape: "str | Path | np.ndarray | None" = None,
    msa: str | Path | None = None,
    constraints: str | Path | None = None,
    method: str = "best",
    weights: str | Path | None = None,
) -> "SecondaryStructure":
    """Predict base pairs, pseudoknots included, and the probability of each.

    `source` and `chain` are as in `predict`. `shape` is a file of reactivities or one
    value a residue, `msa` an alignment file, and `constraints` dot-bracket. `method`
    and `weights` are as for the `debfold` program.
    """
    from e2efold.formats.alignments import read_alignment
    from e2efold.prediction.inputs import read_reactivities
    from e2efold.secondary import fold

    record = _record(source, chain, MAX_LENGTH_2D, with_pairs=False)
    result = fold.debfold(
        record.sequence,
        shape=read_reactivities(shape, record.sequence),
        alignment=() if msa is None else read_alignment(msa, record.sequence),
        constraints=constraints,
        method=method,
        weights=weights,
    )
    return replace(
        result,
        notes=record.notes + result.notes,
        name=record.name,
        numbers=tuple(residue.number for residue in record.residue_ids or ()) or None,
    )


def compare(
    model: "str | Path | Structure | Prediction",
    native: "str | Path | Structure | Prediction",
    *,
    chain: str | None = None,
    native_chain: str | None = None,
) -> "Comparison":
    """Score a model against a native. Residues are matched by sequence.

    `chain` and `native_chain` pick parts such as `A` or `A:10-80`. By default the
    native's best-matching chains are used.
    """
    from e2efold.formats.structures import as_structure
    from e2efold.prediction.result import Prediction
    from e2efold.scoring import compare as scoring

    first, second = (
        as_structure(one.structure if isinstance(one, Prediction) else one, part)
        for one, part in ((model, chain), (native, native_chain))
    )
    return scoring.compare(first, second)


def _record(
    source: Source, chain: str | None, limit: int, with_pairs: bool = True
) -> Record:
    if isinstance(source, Record):
        return source
    if isinstance(source, RnaSequence):
        return Record(DEFAULT_NAME, source)
    text = source if isinstance(source, str | Path) else str(source)  # Biopython's Seq
    return read_record(text, chain, limit=limit, with_pairs=with_pairs)
