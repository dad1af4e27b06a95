"""The shell's arguments, and its grammar for the options of `prediction.options`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from e2efold.prediction.option import Kind, parse_sphere
from e2efold.prediction.options import OPTIONS, Options, options_of

TYPES = {
    Kind.FLAG: bool,
    Kind.INTEGER: int,
    Kind.NUMBER: float,
    Kind.FILE: Path,
    Kind.MAP: Path,
    Kind.RESTRAINTS: Path,
}
"""The other kinds are text."""


def declared(name: str) -> Any:
    """Typer's description of one of `OPTIONS`."""
    option, flag = OPTIONS[name], "--" + name.replace("_", "-")
    if option.default is True:
        flag += f"/--no-{flag[2:]}"
    return Option(flag, metavar=option.value or None, help=option.help)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the options of the command of this name, and pass them as its `chosen`."""
    known = options_of(command.__name__)

    def run(**given: Any) -> None:
        keywords = {name: given.pop(name) for name in known}
        for name, value in keywords.items():
            if known[name].kind is Kind.REGION and value is not None:
                keywords[name] = parse_sphere(value)
        command(**given, chosen=Options.of(command.__name__, keywords))

    parameters: list[inspect.Parameter] = []
    for own in inspect.signature(command).parameters.values():
        parameters += map(_parameter, known) if own.name == "chosen" else [own]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def _parameter(name: str) -> inspect.Parameter:
    option = OPTIONS[name]
    kind = list[str] if option.several else TYPES.get(option.kind, str)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=option.default,
        annotation=Annotated[kind, declared(name)],
    )


Input = Annotated[
    str,
    Argument(
        metavar="INPUT",
        help="A sequence (& between chains), a FASTA or structure file, or - for "
        "standard input.",
    ),
]
Chain = Annotated[
    str | None,
    Option(metavar="A[:10-80]", help="Chains or residues of a structure: A, A,B."),
]
Jobs = Annotated[
    int, Option(metavar="N", min=1, help="Run this many records at a time.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run the records on this Dask cluster."),
]
Json = Annotated[bool, Option("--json", help="Print each result as one line of JSON.")]

# For commands that take only some options, and list them in their own signatures.
ModelName = Annotated[str, declared("model")]
Shape = Annotated[Path | None, declared("shape")]
Dms = Annotated[Path | None, declared("dms")]
Msa = Annotated[Path | None, declared("msa")]
NativeChain = Annotated[str | None, declared("native_chain")]
Samples = Annotated[int, declared("samples")]
Seed = Annotated[int, Option(metavar="N", min=0, help=OPTIONS["seed"].help)]
Recycles = Annotated[int | None, declared("recycles")]
Minimize = Annotated[bool, declared("minimize")]
Raw = Annotated[bool, declared("raw")]
Device = Annotated[str, declared("device")]
