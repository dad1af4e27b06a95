"""`e2efold inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import e2efold
from e2efold.cli import options
from e2efold.cli.console import show_fields, show_json, show_note
from e2efold.cli.refine import ModelFile
from e2efold.errors import InputError
from e2efold.prediction.options import Options


@options.with_options
def inspect(
    source: ModelFile,
    *,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="PATH", help="X.svg, X.dbn, X.ct or X.json."),
    ] = None,
    chain: options.Chain = None,
    chosen: Options,
    as_json: options.Json = False,
) -> None:
    """List any RNA structure's base pairs and faults, and its fit to a map.

    \b
    e2efold inspect model.cif
    e2efold inspect model.cif --symbols -o model.svg
    e2efold inspect model.cif --map map.mrc --resolution 3.5
    """
    from e2efold.formats.text import file_suffix
    from e2efold.prediction.inspecting import LONGEST_SHOWN, check_output

    if chosen.symbols and (output is None or file_suffix(output) != ".svg"):
        raise InputError("Symbols are drawn in a diagram: add -o X.svg.")
    if output is not None:
        check_output(output, source, chosen)
    found = e2efold.inspect(source, chain=chain, **chosen.keywords("inspect"))
    if output is not None:
        found.save(output)
    if as_json:
        show_json(found.to_dict())
    else:
        rows = found.fields()
        if len(found.structure) <= LONGEST_SHOWN:
            sequence = str(found.structure.sequence)
            rows[1:1] = [("Sequence", sequence), ("Pairs", found.dot_bracket)]
        show_fields(rows + [("Wrote", str(output))] * bool(output))
    for note in found.notes:
        show_note(note)
