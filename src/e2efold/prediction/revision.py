"""Work on an existing model: mend it, fold it into a map, or rebuild a part."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.results import Protected, Result, Written, write_model
from e2efold.formats.structures import check_model_name
from e2efold.formats.text import file_suffix, write_text
from e2efold.formats.whole import WholeModel
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import MAX_LENGTH_3D
from e2efold.molecule.structure import Structure
from e2efold.prediction.context import read_context
from e2efold.prediction.copies import check_copies, copied_structure
from e2efold.prediction.in_map import Progress, fit_model, prepare_map
from e2efold.prediction.options import Options
from e2efold.prediction.rebuilding.result import Rebuilt
from e2efold.prediction.report import Row, map_fields
from e2efold.prediction.result import Prediction, Sample
from e2efold.prediction.threads import reproducible
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.labels import listed, residue_label

if TYPE_CHECKING:
    from e2efold.cryoem.map_fit import MapFit

ModelSource: TypeAlias = "str | Path | Structure | Prediction | Revision | Rebuilt"
ONLY_RNA = "Copies are of the plain RNA alone: no modification, ion, ligand or protein."


@dataclass(frozen=True, eq=False)
class Revision:
    """A model after `refine` or `fit`, with its own names, numbers and B-factors."""

    sample: Sample
    """The residues that were worked on."""
    whole: WholeModel
    """Those, with all else that the model had."""
    notes: tuple[str, ...]
    """What the user should know, in whole sentences."""
    scores: dict[str, Any] = field(default_factory=dict)
    rows: tuple[Row, ...] = ()

    @property
    def structure(self) -> Structure:
        return self.sample.structure

    @property
    def pairs(self) -> BasePairs:
        return self.sample.pairs

    @property
    def map_fit(self) -> "MapFit | None":
        return self.sample.map_fit

    def fields(self) -> list[Row]:
        """The report, as labels and texts."""
        return list(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """The report, ready for JSON."""
        return {"notes": list(self.notes), **self.scores}

    def result(self, suffix: str = ".cif") -> Result:
        """The scores and the text of each file, for a model with this extension."""
        files = {suffix: self.whole.text(suffix), **self.sample.restraint_files()}
        return Result(self.to_dict(), files, "fit" if self.map_fit else "refine")

    def save(self, path: str | Path) -> list[Path]:
        """Write `X.cif` or `X.pdb` and, beside a fit, its scores and restraints."""
        return self.write(Path(path)).paths

    def write(self, path: Path, inputs: Protected | None = None) -> Written:
        """As `save`, sparing the files that the job read."""
        check_model_name(path)
        if self.map_fit:
            return write_model(path, self.result, inputs)
        (text,) = self.result(file_suffix(path)).files.values()
        write_text(path, text)
        return Written([path])


def read_whole(source: ModelSource) -> WholeModel:
    """All that a file or an earlier result holds."""
    if isinstance(source, str | Path):
        return WholeModel.read(source)
    if isinstance(source, Revision):
        return source.whole
    if isinstance(source, Rebuilt):
        return source.whole()
    return WholeModel.of(source if isinstance(source, Structure) else source.structure)


def check_size(part: Structure) -> None:
    """Refuse to move more residues than one job can."""
    if len(part) > MAX_LENGTH_3D:
        raise InputError(
            f"The model has {len(part):,} nt; the limit is "
            f"{MAX_LENGTH_3D:,}. Choose a chain or a range."
        )


def refine(
    whole: WholeModel, before: Structure, options: Options, progress: Progress
) -> Revision:
    """Give some of a model's RNA valid chemistry, moving it as little as possible."""
    from e2efold.prediction.mending import mended
    from e2efold.scoring.chemistry import chemistry_faults, clashscore, summarize_faults
    from e2efold.scoring.superposition import rmsd

    check_size(before)
    progress("Refining")
    with reproducible():
        after, notes = mended(whole, before, options)
    whole, losses = whole.revised(before, after)
    faults = chemistry_faults(before)
    moved = rmsd(before.coordinates, after.coordinates)
    was, now = (round(clashscore(structure), 1) for structure in (before, after))
    scores = {
        "faults_mended": list(map(str, faults)),
        "clashscore_before": was,
        "clashscore": now,
        "rmsd_all_atom": round(moved, 3),
    }
    rows = (
        ("Mended", summarize_faults(faults) or "nothing was wrong"),
        ("Clashscore", f"{now}, from {was}"),
        ("Atoms moved", f"{moved:.2f} Å RMSD"),
    )
    sample = Sample(after, find_base_pairs(after))
    return Revision(sample, whole, losses + notes, scores, rows)


def fit(
    whole: WholeModel, before: Structure, options: Options, progress: Progress
) -> Revision:
    """Fold some of a model's RNA into the map of `options`, wherever it lies now."""
    if options.map is None:
        raise InputError("Name the map to fit into, and its resolution.")
    check_size(before)
    check_copies(len(before), options.copies)
    context, context_notes = read_context(options, before)
    site = prepare_map(options, context)
    with reproducible():
        start = copied_structure(before, options.copies)
        fitted = fit_model(start, site, options, progress)
    sample = Sample(fitted.structure, find_base_pairs(fitted.structure))
    sample = replace(sample, map_fit=fitted).trimmed(options.trim)
    if options.copies == 1:
        was = whole.rna
        whole, notes = whole.revised(before, sample.structure, follow=True)
        present = whole.rna.atom_mask.sum(1) > 0
        torn = np.flatnonzero(
            was.bonded & ~whole.rna.bonded & present[1:] & present[:-1]
        )
        if places := listed([residue_label(was, i) for i in torn.tolist()]):
            notes += (
                f"The chain is now broken after {places}; `rebuild` can join it.",
            )
    else:
        lost = whole.modified or len(whole.obstacles(before.residue_ids, solvent=True))
        notes = whole.notes + (ONLY_RNA,) * bool(lost)
        whole = WholeModel.of(sample.structure)
    residues = ["{}:{}{}".format(*id_) for id_ in sample.structure.residue_ids]
    scores = {"map_fit": sample.to_dict()["map_fit"], "residues": residues}
    notes += (*context_notes, *fitted.notes)
    return Revision(sample, whole, notes, scores, tuple(map_fields(scores)))


def rebuild(
    whole: WholeModel, chain: str | None, options: Options, progress: Progress
) -> Rebuilt:
    """Build the part that `options` names anew."""
    from e2efold.prediction.rebuilding import pipeline

    return pipeline.rebuild(
        whole,
        options,
        progress,
        residues=options.residues,
        sequence=options.sequence,
        chain=chain,
        restraints=options.restraints,
    )
