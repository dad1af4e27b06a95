"""`e2efold refine`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from e2efold.cli import options
from e2efold.cli.console import show_fields, show_json, show_note, status
from e2efold.errors import InputError

if TYPE_CHECKING:
    from e2efold.molecule.structure import Structure

ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="An RNA model, as PDB or mmCIF.")
]
Output = Annotated[
    Path, Option("--output", "-o", metavar="PATH", help="X.cif or X.pdb.")
]


def refine(
    model: ModelFile,
    output: Output,
    chain: options.Chain = None,
    seed: options.Seed = 0,
    minimize: options.Minimize = True,
    json: options.Json = False,
) -> None:
    """Give any RNA model valid chemistry, moving it as little as possible."""
    from e2efold.formats.results import Protected
    from e2efold.formats.structures import write_structure
    from e2efold.refine.build import repair
    from e2efold.scoring.chemistry import chemistry_faults, clashscore, summarize_faults
    from e2efold.scoring.superposition import rmsd

    Protected([model]).check([output])
    before = read_model(model, chain, output)
    with status() as stage:
        stage("Refining")
        after = repair(before, seed=seed, minimize=minimize)
    write_structure(after, output)

    faults = chemistry_faults(before)
    moved = rmsd(before.coordinates, after.coordinates)
    clashes = [round(clashscore(structure), 1) for structure in (before, after)]
    if json:
        show_json(
            {
                "faults_mended": list(map(str, faults)),
                "clashscore_before": clashes[0],
                "clashscore": clashes[1],
                "rmsd_all_atom": round(moved, 3),
                "file": str(output),
            }
        )
    else:
        show_fields(
            [
                ("Mended", summarize_faults(faults) or "nothing was wrong"),
                ("Clashscore", f"{clashes[1]}, from {clashes[0]}"),
                ("Atoms moved", f"{moved:.2f} Å RMSD"),
                ("Wrote", str(output)),
            ]
        )


def read_model(path: Path, chain: str | None, output: Path) -> "Structure":
    """Read a model that is to be rebuilt as `output`, and say what will be lost."""
    from e2efold.formats.structures import STRUCTURE_SUFFIXES, parse_structure_file
    from e2efold.formats.text import check_writable, file_suffix, read_text
    from e2efold.molecule.sequence import MAX_LENGTH_3D

    if file_suffix(output) not in STRUCTURE_SUFFIXES:
        raise InputError(f"{output} must end in .cif or .pdb.")
    check_writable(output)
    file = parse_structure_file(read_text(path), chain, source=str(path))
    if len(file.structure) > MAX_LENGTH_3D:
        raise InputError(
            f"{path} has {len(file.structure):,} nt and the limit is "
            f"{MAX_LENGTH_3D:,}. Choose a part with --chain."
        )
    show_note("Only the first model's RNA is kept: no ions, ligands or proteins.")
    if file.modified:
        names = ", ".join(sorted(set(file.modified.values())))
        show_note(f"Modified residues are rebuilt as their parents: {names}.")
    return file.structure
