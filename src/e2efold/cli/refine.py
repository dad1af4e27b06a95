"""`e2efold refine`, and what it shares with `fit` and `rebuild`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from e2efold.cli import options
from e2efold.cli.console import show_fields, show_json, show_note, status
from e2efold.prediction.options import Options

ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="An RNA model, as PDB or mmCIF.")
]
Output = Annotated[
    Path, Option("--output", "-o", metavar="PATH", help="X.cif or X.pdb.")
]


@options.with_options
def refine(
    source: ModelFile,
    *,
    output: Output,
    chain: options.Chain = None,
    chosen: Options,
    as_json: options.Json = False,
) -> None:
    """Give any RNA model valid chemistry, moving it as little as possible."""
    revise("refine", source, chain, chosen, output, as_json)


def revise(
    command: str,
    source: Path,
    chain: str | None,
    chosen: Options,
    output: Path,
    as_json: bool,
) -> None:
    """Run the function of `prediction.revision` of that name, save and report."""
    from e2efold.cli.predictions import checked_output
    from e2efold.prediction import revision

    whole = revision.read_whole(source)
    part = chain if command == "rebuild" else whole.modelled(chain)
    inputs = checked_output(output, source, chosen, tuple(dict(whole.residues())))
    with status() as stage:
        revised = getattr(revision, command)(whole, part, chosen, stage)
    written = revised.write(output, inputs)
    if as_json:
        show_json(revised.to_dict() | {"file": str(output)})
    else:
        show_fields([*revised.fields(), ("Wrote", str(output))])
    for note in (*revised.notes, *written.notes):
        show_note(note)
