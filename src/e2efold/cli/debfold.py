"""The `debfold` program."""

from pathlib import Path
from typing import Annotated

from typer import Option

from e2efold.cli import options

Weights = Annotated[
    Path | None, Option(metavar="FILE", help="The result of `e2efold train-debfold`.")
]


def debfold(
    source: options.Input,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="X.dbn, X.ct, X.bpseq, X.svg or X.json for one RNA; "
            "otherwise a folder, which gets all five for every record.",
        ),
    ] = None,
    shape: options.Shape = None,
    dms: options.Dms = None,
    msa: options.Msa = None,
    constraints: Annotated[str | None, options.declared("constraints")] = None,
    target: Annotated[str | None, options.declared("target")] = None,
    chain: options.Chain = None,
    method: Annotated[str, options.declared("method")] = "best",
    weights: Weights = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Predict the base pairs of RNA, pseudoknots included.

    Prints the name, the sequence, and the dot-bracket with a confidence from 0 to 1.

    \b
    debfold GGCAGCCAGACUUCGGUCUGGCUGCC
    debfold riboswitch.fasta --shape riboswitch.shape -o riboswitch.svg
    debfold designs.fasta --target "((((....))))" -o designs
    debfold many.fasta -o structures --jobs 4
    """
    from e2efold.cli.foldings import fold_input

    keywords = {
        "shape": shape,
        "dms": dms,
        "msa": msa,
        "constraints": constraints,
        "target": target,
        "method": method,
        "weights": weights,
    }
    fold_input(source, chain, keywords, output, jobs, scheduler, as_json)
