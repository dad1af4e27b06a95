"""`e2efold train`: a 3D network from a folder of structures."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from e2efold.cli.console import show_fields, show_note, tracked
from e2efold.cli.options import Device, Seed
from e2efold.errors import InputError


class Preset(str, Enum):
    COMPACT = "compact"
    PAPER = "paper"


def train(
    folders: Annotated[
        list[Path],
        Argument(metavar="FOLDER...", help="PDB or mmCIF files, gzipped or not."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="RUN", help="The run's folder.")
    ],
    valid: Annotated[
        list[Path] | None,
        Option(metavar="FOLDER", help="Held-out structures. Default: 5% of FOLDER."),
    ] = None,
    exclude: Annotated[
        list[Path] | None,
        Option(metavar="FOLDER", help="Test structures, whose homologs are left out."),
    ] = None,
    preset: Annotated[
        Preset,
        Option(help="Our small network, or the paper's, which reads alignments."),
    ] = Preset.COMPACT,
    settings: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Changes to the preset.")
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="M", help="Fine-tune compact, rhofold or a checkpoint."),
    ] = None,
    homologs: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="RNAs with known pairs, to thread on FOLDER's."),
    ] = None,
    distil: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="RNAs with known pairs, for the teacher to fold."),
    ] = None,
    teacher: Annotated[
        str | None, Option(metavar="M", help="The model that folds them.")
    ] = None,
    alignments: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="NAME.a3m for the structure file NAME (paper)."),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="The run's length.")
    ] = None,
    minutes: Annotated[
        float | None,
        Option(metavar="M", min=0.01, help="Fit the schedule into this time."),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    workers: Annotated[
        int, Option(metavar="N", min=0, help="Processes that make batches.")
    ] = 0,
    compile_: Annotated[
        bool, Option("--compile", help="On a GPU: a slow start, then faster steps.")
    ] = False,
) -> None:
    """Train or fine-tune a 3D network. If it is stopped, run it again to go on."""
    from e2efold.training.recipe import PRESETS, for_fine_tuning, with_settings
    from e2efold.training.tertiary.run import Data, Run

    if bool(distil) != bool(teacher):
        raise InputError("Self-distillation needs both --distil and --teacher.")
    if alignments and preset != Preset.PAPER:
        raise InputError("Only the preset paper reads --alignments.")
    recipe = for_fine_tuning(PRESETS[preset]) if start else PRESETS[preset]
    if settings:
        recipe = with_settings(recipe, settings)
    recipe = replace(
        recipe,
        steps=steps or recipe.steps,
        minutes=minutes or recipe.minutes,
        seed=seed,
    )
    data = Data(
        folders[0],
        valid[0] if valid else None,
        homologs or (),
        distil or (),
        teacher,
        alignments,
        more=folders[1:],
        more_valid=valid[1:] if valid else (),
        exclude=exclude or (),
    )
    run = Run(
        output, recipe, data, start, device, workers, compile_, show_note, tracked
    )
    if model := run.train(_show_row):
        show_fields([("Model", str(model))])


def _show_row(row: dict[str, float]) -> None:
    shown = ("total", "_tm", "_lddt")
    scores = ", ".join(f"{k} {v:.3f}" for k, v in row.items() if k.endswith(shown))
    show_note(f"step {row['step']}, {row['seconds'] / 60:.1f} min: {scores}")
