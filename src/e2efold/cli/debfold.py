"""The `debfold` program."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from e2efold.cli import options


class Method(StrEnum):
    BEST = "best"
    NO_FAMILIES = "no-families"
    PAPER = "paper"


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
    msa: options.Msa = None,
    constraints: Annotated[
        str | None,
        Option(
            metavar="DOTBRACKET|FILE",
            help="Brackets force a pair, x no pair and | some pair; dots are free.",
        ),
    ] = None,
    chain: options.Chain = None,
    method: Annotated[
        Method,
        Option(
            help="no-families does not look for tRNA and other classic families; "
            "paper is the two-stage pipeline as published."
        ),
    ] = Method.BEST,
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
    debfold many.fasta -o structures --jobs 4
    """
    from e2efold.cli.foldings import fold_input

    keywords = {
        "shape": shape,
        "msa": msa,
        "constraints": constraints,
        "method": method.value,
        "weights": weights,
    }
    fold_input(source, chain, keywords, output, jobs, scheduler, as_json)
