"""The `e2efold` and `debfold` programs.

Each command is a module of this package. It holds a function of its own name or, for a
group of commands, a Typer `app`. It imports the engine inside that function, so that
`--help` is instant.
"""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

import e2efold
from e2efold.cli.console import show_error
from e2efold.errors import E2EFoldError

COMMANDS = (
    "predict",
    "compare",
    "refine",
    "fit",
    "msa",
    "templates",
    "weights",
    "train",
    "benchmark",
    "train_debfold",
    "benchmark_debfold",
    "doctor",
)
"""In the order of `--help`, which lists groups of commands last."""


def main() -> None:
    """Run `e2efold`."""
    # NumPy's sums depend on its threads, and refinement magnifies the last digit. With
    # one, a model is the same whatever the cores and --jobs. Torch keeps its threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _collect_garbage_rarely()
    run(e2efold_app())


def debfold_main() -> None:
    """Run `debfold`."""
    _collect_garbage_rarely()
    run(debfold_app())


def e2efold_app() -> typer.Typer:
    """The program with all its commands."""
    app = _new_app()
    app.callback()(_e2efold)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, no_args_is_help=True)
        else:
            app.command(no_args_is_help=name != "doctor")(getattr(module, name))
    return app


def debfold_app() -> typer.Typer:
    """The program that is one command."""
    app = _new_app()
    app.command(no_args_is_help=True)(import_module(f"{__name__}.debfold").debfold)
    return app


def run(app: typer.Typer, arguments: list[str] | None = None) -> None:
    """Run a program and exit. A failure that users can mend is one sentence."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for any name in any locale
    try:
        app(arguments)
    except E2EFoldError as error:
        show_error(str(error))
        sys.exit(1)


def _collect_garbage_rarely() -> None:
    """Sweeping torch's objects, on import and on exit, is a third of its start-up."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"e2efold {e2efold.__version__}")
        raise typer.Exit


def _e2efold(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    """Predict, refine and score the 3D structure of RNA."""
