"""`e2efold fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from e2efold.cli import options
from e2efold.cli.console import show_fields, show_json, show_note, status
from e2efold.cli.refine import ModelFile, Output, read_model

MapFile = Annotated[
    Path, Option("--map", metavar="FILE", help="A cryo-EM map, MRC or CCP4.")
]


def fit(
    model: ModelFile,
    map_file: MapFile,
    output: Output,
    resolution: options.Resolution = None,
    region: options.Region = None,
    trim: options.Trim = False,
    chain: options.Chain = None,
    seed: options.Seed = 0,
    minimize: options.Minimize = True,
    json: options.Json = False,
) -> None:
    """Fold an existing RNA model into a cryo-EM map, wherever it lies now."""
    from e2efold.cryoem import fitting
    from e2efold.cryoem.handover import fit_result
    from e2efold.formats.maps import read_map
    from e2efold.formats.results import Protected, write_result
    from e2efold.formats.text import file_stem

    inputs, stem = Protected([model, map_file]), output.with_name(file_stem(output))
    inputs.check([output])
    sphere = options.parse_region(region)
    volume = fitting.prepare_map(read_map(map_file), resolution, sphere)
    structure = read_model(model, chain, output)
    with status() as stage:
        fitted = fitting.fit(
            [structure], volume, seed=seed, minimize=minimize, progress=stage
        )
    result = fit_result(fitted, output.name.removeprefix(stem.name), trim=trim)
    write_result(stem, result, inputs=inputs)
    for note in fitted.notes:
        show_note(note)
    if json:
        show_json(result.scores)
    else:
        show_fields([*fitted.fields(), ("Wrote", str(output))])
