"""`e2efold.predict`, `debfold`, `compare`, `inspect`, `refine`, `fit` and `rebuild`.

Each takes what a user has at hand, text or a path, as well as the engine's own types.
Wrong input raises `InputError`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from e2efold.formats.sequences import DEFAULT_NAME, Record, read_record
from e2efold.molecule.sequence import MAX_LENGTH_2D, MAX_LENGTH_3D, RnaSequence
from e2efold.prediction.options import Options

if TYPE_CHECKING:
    from numpy import ndarray
    from numpy.typing import ArrayLike

    from e2efold.formats.maps import DensityMap
    from e2efold.formats.restraints import RestraintSource
    from e2efold.molecule.pairs import BasePairs
    from e2efold.molecule.structure import ResidueId, Structure
    from e2efold.prediction.inspecting import Inspected
    from e2efold.prediction.rebuilding.result import Rebuilt
    from e2efold.prediction.result import Prediction
    from e2efold.prediction.revision import ModelSource, Revision
    from e2efold.scoring.compare import Comparison
    from e2efold.secondary.fold import SecondaryStructure
    from e2efold.templates.choice import TemplateSource

    Context = str | Path | ndarray

Source = str | Path | RnaSequence | Record


def predict(
    source: Source,
    *,
    chain: str | None = None,
    model: str | Path = "compact",
    pairs: "str | Path | BasePairs | Structure | None" = None,
    restraints: "RestraintSource | None" = None,
    shape: "str | Path | ArrayLike | None" = None,
    dms: "str | Path | ArrayLike | None" = None,
    msa: str | Path | None = None,
    method: str = "best",
    templates: "TemplateSource | Sequence[TemplateSource] | None" = None,
    native: "str | Path | Structure | None" = None,
    native_chain: str | None = None,
    map: "str | Path | DensityMap | None" = None,
    resolution: float | None = None,
    region: tuple[float, float, float, float] | None = None,
    trim: bool = False,
    context: "Context | Sequence[Context] | None" = None,
    copies: int = 1,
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
    options = _options("predict", locals())
    from e2efold.prediction import pipeline

    return pipeline.predict(_record(source, chain, MAX_LENGTH_3D), options, progress)


def debfold(
    source: Source,
    *,
    chain: str | None = None,
    shape: "str | Path | ArrayLike | None" = None,
    dms: "str | Path | ArrayLike | None" = None,
    msa: str | Path | None = None,
    constraints: str | Path | None = None,
    target: str | Path | None = None,
    method: str = "best",
    weights: str | Path | None = None,
) -> "SecondaryStructure":
    """Predict base pairs, pseudoknots included, and the probability of each.

    `source` and `chain` are as in `predict`. `shape` and `dms` are files of
    reactivities or one value a residue, `msa` is an alignment file, and `constraints`
    and `target` are dot-bracket. `method` and `weights` are as for the program.
    """
    keywords = _options("debfold", locals()).keywords("debfold")
    from e2efold.formats.alignments import read_alignment
    from e2efold.secondary import fold

    record = _record(source, chain, MAX_LENGTH_2D, with_pairs=False)
    if keywords.pop("msa") is not None:
        keywords["alignment"] = read_alignment(str(msa), record.sequence)
    result = fold.debfold(record.sequence, **keywords)
    return replace(
        result,
        notes=record.notes + result.notes,
        name=record.name,
        numbers=tuple(residue.number for residue in record.residue_ids or ()) or None,
    )


def compare(
    model: "ModelSource",
    native: "ModelSource",
    *,
    chain: str | None = None,
    native_chain: str | None = None,
) -> "Comparison":
    """Score a model against a native. Residues are matched by sequence.

    `chain` and `native_chain` pick parts such as `A` or `A:10-80`. By default the
    native's best-matching chains are used.
    """
    from e2efold.formats.pdb_entries import training_notes
    from e2efold.formats.structures import as_structure
    from e2efold.prediction.result import made_by_compact
    from e2efold.scoring import compare as scoring

    first, second = (
        as_structure(_structure_or_path(one), part)
        for one, part in ((model, chain), (native, native_chain))
    )
    comparison = scoring.compare(first, second)
    if isinstance(native, str | Path) and made_by_compact(model):
        return replace(comparison, notes=comparison.notes + training_notes(native))
    return comparison


def refine(
    source: "ModelSource",
    *,
    chain: str | None = None,
    seed: int = 0,
    minimize: bool = True,
    progress: Callable[[str], None] = lambda _stage: None,
) -> "Revision":
    """Give any RNA model valid chemistry, moving it as little as possible."""
    options = _options("refine", locals())
    from e2efold.prediction import revision

    whole = revision.read_whole(source)
    return revision.refine(whole, whole.modelled(chain), options, progress)


def fit(
    source: "ModelSource",
    map: "str | Path | DensityMap | None" = None,
    resolution: float | None = None,
    *,
    chain: str | None = None,
    region: tuple[float, float, float, float] | None = None,
    trim: bool = False,
    context: "Context | Sequence[Context] | None" = None,
    copies: int = 1,
    seed: int = 0,
    minimize: bool = True,
    device: str = "auto",
    progress: Callable[[str], None] = lambda _stage: None,
) -> "Revision":
    """Fold an existing RNA model into a cryo-EM map, wherever it lies now."""
    options = _options("fit", locals())
    from e2efold.prediction import revision

    whole = revision.read_whole(source)
    return revision.fit(whole, whole.modelled(chain), options, progress)


def rebuild(
    source: "ModelSource",
    residues: "str | Collection[ResidueId] | None" = None,
    *,
    sequence: str | Path | None = None,
    chain: str | None = None,
    pairs: "str | Path | BasePairs | Structure | None" = None,
    restraints: "RestraintSource | None" = None,
    templates: "TemplateSource | Sequence[TemplateSource] | None" = None,
    map: "str | Path | DensityMap | None" = None,
    resolution: float | None = None,
    region: tuple[float, float, float, float] | None = None,
    samples: int = 1,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[str], None] = lambda _stage: None,
) -> "Rebuilt":
    """Build part of a model anew, and keep all the rest.

    That part is `residues`, such as `A:37-72,B:5`; or what differs from `sequence`;
    or else what the file lists but does not model. `chain` names the chains that
    `sequence` and `pairs` are about.
    """
    options = _options("rebuild", locals())
    from e2efold.prediction import revision

    return revision.rebuild(revision.read_whole(source), chain, options, progress)


def inspect(
    source: "ModelSource",
    *,
    chain: str | None = None,
    map: "str | Path | DensityMap | None" = None,
    resolution: float | None = None,
    region: tuple[float, float, float, float] | None = None,
    symbols: bool = False,
) -> "Inspected":
    """Find any RNA structure's pairs, stacks and faults, and score it in a map."""
    options = _options("inspect", locals())
    from e2efold.formats import structures
    from e2efold.formats.text import file_stem, read_text
    from e2efold.prediction import inspecting

    if isinstance(given := _structure_or_path(source), str | Path):
        text = read_text(given)
        file = structures.parse_structure_file(text, chain, source=str(given))
        return inspecting.inspect(file, file_stem(given), options)
    file = structures.StructureFile(structures.select_residues(given, chain))
    return inspecting.inspect(file, getattr(source, "name", "model"), options)


def _structure_or_path(source: "ModelSource") -> "str | Path | Structure":
    from e2efold.molecule.structure import Structure

    return source if isinstance(source, str | Path | Structure) else source.structure


def _options(command: str, arguments: dict[str, Any]) -> Options:
    """From a function's arguments, but for those that choose the RNA or follow it."""
    others = ("source", "chain", "progress")
    return Options.of(command, {k: v for k, v in arguments.items() if k not in others})


def _record(
    source: Source, chain: str | None, limit: int, with_pairs: bool = True
) -> Record:
    if isinstance(source, Record):
        return source
    if isinstance(source, RnaSequence):
        return Record(DEFAULT_NAME, source)
    text = source if isinstance(source, str | Path) else str(source)  # Biopython's Seq
    return read_record(text, chain, limit=limit, with_pairs=with_pairs)
