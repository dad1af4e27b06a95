"""`e2efold rebuild`."""

from typing import Annotated

from typer import Option

from e2efold.cli import options
from e2efold.cli.refine import ModelFile, Output, revise
from e2efold.prediction.options import Options


@options.with_options
def rebuild(
    source: ModelFile,
    *,
    output: Output,
    chain: Annotated[
        str | None,
        Option(metavar="A[,B]", help="The chains that the sequence and pairs are for."),
    ] = None,
    chosen: Options,
    as_json: options.Json = False,
) -> None:
    """Build part of a model anew, and keep all the rest.

    \b
    e2efold rebuild model.cif -o whole.cif
    e2efold rebuild model.cif --residues A:37-44 -o new_loop.cif
    e2efold rebuild model.cif --sequence mutant.fasta -o mutant.cif
    """
    revise("rebuild", source, chain, chosen, output, as_json)
