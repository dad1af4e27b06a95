"""Work on an existing model: give it valid chemistry, or fold it into a map."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from e2efold.errors import InputError
from e2efold.formats.results import Protected, Result, Written, write_model
from e2efold.formats.structures import (
    PDB_SUFFIXES,
    StructureFile,
    check_model_name,
    cif_text,
    parse_structure_file,
    pdb_text,
    select_residues,
)
from e2efold.formats.text import file_suffix, read_text, write_text
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import MAX_LENGTH_3D
from e2efold.molecule.structure import Structure
from e2efold.prediction.context import read_context
from e2efold.prediction.copies import check_copies, copied_structure
from e2efold.prediction.in_map import Progress, fit_model, prepare_map
from e2efold.prediction.options import Options
from e2efold.prediction.report import Row, map_fields
from e2efold.prediction.result import Prediction, Sample
from e2efold.prediction.threads import reproducible
from e2efold.scoring.base_pairs import find_base_pairs

if TYPE_CHECKING:
    from e2efold.cryoem.map_fit import MapFit

ONLY_RNA = "Only RNA is kept: no ions, ligands or proteins."


@dataclass(frozen=True, eq=False)
class Revision:
    """A model after `refine` or `fit`, with its own names, numbers and B-factors."""

    sample: Sample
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
        check_model_name("model" + suffix)
        is_pdb = file_suffix("model" + suffix) in PDB_SUFFIXES
        model = (pdb_text if is_pdb else cif_text)(self.structure)
        files = {suffix: model, **self.sample.restraint_files()}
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


def read_model(
    source: str | Path | Structure | Prediction | Revision, chain: str | None = None
) -> StructureFile:
    """Part of a file or of an earlier result, if it is not too long to be rebuilt."""
    if isinstance(source, str | Path):
        file = parse_structure_file(read_text(source), chain, source=str(source))
    else:
        whole = source if isinstance(source, Structure) else source.structure
        file = StructureFile(select_residues(whole, chain))
    if len(file.structure) > MAX_LENGTH_3D:
        raise InputError(
            f"The model has {len(file.structure):,} nt; the limit is "
            f"{MAX_LENGTH_3D:,}. Choose a chain or a range."
        )
    return file


def refine(model: StructureFile, options: Options, progress: Progress) -> Revision:
    """Give a model valid chemistry, moving it as little as possible."""
    from e2efold.refine.build import repair
    from e2efold.scoring.chemistry import chemistry_faults, clashscore, summarize_faults
    from e2efold.scoring.superposition import rmsd

    progress("Refining")
    before = model.structure.select(model.structure.atom_mask.sum(axis=1) > 0)
    with reproducible():
        after = repair(before, seed=options.seed, minimize=options.minimize)
    faults, moved = (
        chemistry_faults(before),
        rmsd(before.coordinates, after.coordinates),
    )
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
    return Revision(Sample(after, find_base_pairs(after)), _losses(model), scores, rows)


def fit(model: StructureFile, options: Options, progress: Progress) -> Revision:
    """Fold a model into the map of `options`, wherever it lies now."""
    if options.map is None:
        raise InputError("Name the map to fit into, and its resolution.")
    check_copies(len(model.structure), options.copies)
    context, context_notes = read_context(options, model.structure)
    site, start = (
        prepare_map(options, context),
        copied_structure(model.structure, options.copies),
    )
    with reproducible():
        fitted = fit_model(start, site, options, progress)
    sample = Sample(fitted.structure, find_base_pairs(fitted.structure))
    sample = replace(sample, map_fit=fitted).trimmed(options.trim)
    scores = {"map_fit": sample.to_dict()["map_fit"]}
    notes = (*_losses(model), *context_notes, *fitted.notes)
    return Revision(sample, notes, scores, tuple(map_fields(scores)))


def _losses(model: StructureFile) -> tuple[str, ...]:
    notes = [ONLY_RNA, *model.notes]
    if model.modified:
        names = ", ".join(sorted(set(model.modified.values())))
        notes.append(f"Modified residues are rebuilt as their parents: {names}.")
    return tuple(notes)
