"""The `e2efold` and `debfold` programs.

Each command is a module of this package. It holds a function of its own name or, for a
group of commands, a Typer `app`. It imports the engine inside that function, so that
`--help` is instant.
"""

import atexit
import errno
import gc
import io
import sys
from collections import Counter
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import e2efold
from e2efold.cli.console import show_error
from e2efold.errors import E2EFoldError, InputError
from e2efold.network.allocator import tune_allocator

COMMANDS = (
    "predict",
    "compare",
    "inspect",
    "refine",
    "fit",
    "rebuild",
    "msa",
    "templates",
    "weights",
    "dataset",
    "train",
    "benchmark",
    "train_maps",
    "train_debfold",
    "benchmark_debfold",
    "doctor",
)
"""In the order of `--help`, which lists groups of commands last."""
OUTPUT_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EPIPE)


class _Command(TyperCommand):
    """Refuses an option that is given twice, of which Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if times > 1 and not (option.multiple or is_switch):
                raise InputError(
                    f"{max(option.opts, key=len)} is given more than once."
                )
        return super().parse_args(ctx, args)


def main() -> None:
    """Run `e2efold`. This process is ours, so it may be tuned."""
    tune_allocator()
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
            for command in module.app.registered_commands:
                command.cls = _Command
            app.add_typer(module.app, name=name, no_args_is_help=True)
        else:
            add = app.command(cls=_Command, no_args_is_help=name != "doctor")
            add(getattr(module, name))
    return app


def debfold_app() -> typer.Typer:
    """The program that is one command."""
    app = _new_app()
    add = app.command(cls=_Command, no_args_is_help=True)
    add(import_module(f"{__name__}.debfold").debfold)
    return app


def run(app: typer.Typer, arguments: list[str] | None = None) -> None:
    """Run a program and exit. A failure that users can mend is one sentence."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for any name in any locale
    try:
        try:
            app(arguments)
        finally:
            sys.stdout.flush()
    except E2EFoldError as error:
        show_error(str(error))
        sys.exit(1)
    except OSError as error:  # our own files' failures are `InputError`s by now
        reason = (error.strerror or str(error)).rstrip(".")
        if error.filename or error.errno not in OUTPUT_FAILURES:
            show_error(
                ": ".join(map(str, filter(None, (error.filename, reason)))) + "."
            )
        elif error.errno != errno.EPIPE:
            show_error(f"Cannot write the output: {reason.lower()}.")
        sys.stdout = io.StringIO()  # or Python would flush it once more on leaving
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
    """Predict, inspect, rebuild and score the 3D structure of RNA."""
