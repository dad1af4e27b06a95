"""`e2efold compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import e2efold
from e2efold.cli import options
from e2efold.cli.console import show_fields, show_json, show_note
from e2efold.errors import InputError


def compare(
    model: Annotated[Path, Argument(metavar="MODEL", help="A PDB or mmCIF file.")],
    native: Annotated[Path, Argument(metavar="NATIVE", help="The one to match.")],
    chain: options.Chain = None,
    native_chain: options.NativeChain = None,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="X.svg",
            help="Draw the base pairs that the model has, misses and invents.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score a model against an experimental structure.

    Residues are matched by sequence, so gaps and other numbering are fine. The RMSD
    is over every matched residue: none is pruned.
    """
    from e2efold.formats.results import Protected
    from e2efold.formats.text import file_stem, write_text
    from e2efold.scoring.compare import comparison_fields

    if output is not None:
        if output.suffix.lower() != ".svg":
            raise InputError(f"{output} must end in .svg.")
        Protected([model, native]).check([output])
    comparison = e2efold.compare(model, native, chain=chain, native_chain=native_chain)
    if output is not None:
        title = f"{file_stem(model)} against {file_stem(native)}"
        write_text(output, comparison.diagram(title))
    if as_json:
        show_json(comparison.to_dict())
    else:
        show_fields(comparison_fields(comparison.to_dict()))
    for note in comparison.notes:
        show_note(note)
