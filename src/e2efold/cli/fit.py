"""`e2efold fit`."""

from e2efold.cli import options
from e2efold.cli.refine import ModelFile, Output, revise
from e2efold.prediction.options import Options


@options.with_options
def fit(
    source: ModelFile,
    *,
    output: Output,
    chain: options.Chain = None,
    chosen: Options,
    as_json: options.Json = False,
) -> None:
    """Fold an existing RNA model into a cryo-EM map, wherever it lies now.

    \b
    e2efold fit model.cif --map map.mrc --resolution 6 -o fitted.cif
    """
    revise("fit", source, chain, chosen, output, as_json)
