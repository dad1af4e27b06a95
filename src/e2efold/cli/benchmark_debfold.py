"""`e2efold benchmark-debfold`."""

from typing import Annotated

from typer import Option

from e2efold.cli import options
from e2efold.cli.console import show_json, show_table, tracked
from e2efold.cli.debfold import Weights
from e2efold.cli.train_debfold import Data


def benchmark_debfold(
    data: Data,
    sets: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME", help="Repeatable. Default: every test_*."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="M",
            help="Repeatable: mfe, mea, average, paper, no-families or best.",
        ),
    ] = None,
    weights: Weights = None,
    jobs: options.Jobs = 1,
    as_json: options.Json = False,
) -> None:
    """Measure the F1 and time of DEBFold and of ViennaRNA on known structures.

    \b
    e2efold benchmark-debfold rna2d --set test_pdb --method mea --method best
    """
    from e2efold.evaluation.secondary import benchmark

    table = [("set", "method", "RNAs", "mean F1", "median F1", "CPU ms")]
    for row in tracked(benchmark(data, sets, methods, weights, jobs), "Folding"):
        if as_json:
            show_json(row._asdict())
        figures = (f"{row.mean_f1:.3f}", f"{row.median_f1:.3f}", f"{row.cpu_ms:.1f}")
        table.append((row.set, row.method, str(row.rnas), *figures))
    if not as_json:
        show_table(table, text_columns=2)
