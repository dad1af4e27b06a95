"""`e2efold predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from e2efold.cli import options
from e2efold.prediction.options import Options

DEFAULT_FOLDER = Path("e2efold_results")


@options.with_options
def predict(
    source: options.Input,
    *,
    output: Annotated[
        Path,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="X.cif or X.pdb for one model; otherwise a folder.",
        ),
    ] = DEFAULT_FOLDER,
    chain: options.Chain = None,
    chosen: Options,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Predict the all-atom 3D structure of RNA.

    \b
    e2efold predict GGCAGCCAGACUUCGGUCUGGCUGCC -o hairpin.cif
    e2efold predict 1ehz.cif --chain A --native 1ehz.cif -o trna.cif
    e2efold predict many.fasta -o models --jobs 4
    """
    from e2efold.cli.predictions import predict_to_file, predict_to_folder
    from e2efold.formats.structures import STRUCTURE_SUFFIXES
    from e2efold.formats.text import file_suffix

    if file_suffix(output) in STRUCTURE_SUFFIXES:
        predict_to_file(source, chain, chosen, output, scheduler, as_json)
    else:
        predict_to_folder(source, chain, chosen, output, jobs, scheduler, as_json)
