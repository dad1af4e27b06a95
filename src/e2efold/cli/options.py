"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from e2efold.errors import InputError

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
Native = Annotated[
    Path | None,
    Option(metavar="FILE", help="An experimental structure to superpose on and score."),
]
NativeChain = Annotated[
    str | None,
    Option(metavar="A[:10-80]", help="Part of the native. Default: the best match."),
]
Shape = Annotated[
    Path | None, Option(metavar="FILE", help="Measured SHAPE reactivities.")
]
Msa = Annotated[
    Path | None,
    Option(metavar="FILE", help="Homologs: A3M, Stockholm, aligned FASTA or Clustal."),
]
ModelName = Annotated[
    str, Option("--model", metavar="M", help="compact, rhofold, or a checkpoint file.")
]
Templates = Annotated[
    str | None,
    Option(
        metavar="LIBRARY|STRUCTURE|none",
        help="Default: the installed library, if there is one.",
    ),
]
Map = Annotated[
    Path | None,
    Option("--map", metavar="FILE", help="A cryo-EM map, MRC or CCP4, to fold into."),
]
Resolution = Annotated[
    float | None, Option(metavar="R", help="The map's resolution in Å.")
]
Region = Annotated[
    str | None,
    Option(metavar="X,Y,Z,RADIUS", help="Search only this sphere of the map, in Å."),
]
Trim = Annotated[
    bool, Option("--trim", help="Drop the residues that the map does not support.")
]
Seed = Annotated[
    int,
    Option(metavar="N", min=0, help="The same input and seed give the same result."),
]
Samples = Annotated[
    int, Option(metavar="N", help="Make this many different models, best first.")
]
Recycles = Annotated[
    int | None,
    Option(metavar="N", help="Passes through the network. Default: the model's own."),
]
Raw = Annotated[
    bool, Option("--raw", help="Keep the network's coordinates, unrefined.")
]
Minimize = Annotated[
    bool, Option(help="End with a restrained minimisation in the AMBER force field.")
]
Device = Annotated[
    str,
    Option(metavar="D", help="cpu, cuda, cuda:N, mps, or auto for the best there is."),
]
Jobs = Annotated[
    int, Option(metavar="N", min=1, help="Run this many records at a time.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run the records on this Dask cluster."),
]
Json = Annotated[bool, Option("--json", help="Print each result as one line of JSON.")]


def parse_region(text: str | None) -> tuple[float, float, float, float] | None:
    """The centre and radius that a `Region` spells."""
    if text is None:
        return None
    try:
        x, y, z, radius = map(float, text.replace(",", " ").split())
    except ValueError:
        raise InputError(
            f"The region must be four numbers, X,Y,Z,RADIUS, not {text!r}."
        ) from None
    return x, y, z, radius
