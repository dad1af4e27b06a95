"""The keywords of the viewers' jobs: the engine's options, and a few of their own."""

from e2efold.prediction.option import Kind, Option
from e2efold.prediction.options import OPTIONS, options_of

DRAWN_REACH = 12.0
"""In Å: a little more than from C1' to C1' across a base pair."""
OWN = {
    "within": Option(
        Kind.NUMBER,
        "predict rebuild",
        "R",
        "The greatest distance, in Å, for restraints that are drawn in the viewer. "
        f"Default: {DRAWN_REACH:g}.",
    ),
    "name": Option(
        Kind.TEXT, "predict fit refine rebuild debfold", "TEXT", "The result's name."
    ),
    "results_directory": Option(
        Kind.FOLDER,
        "predict fit refine rebuild",
        "DIR",
        "Also write the model and its side files there. No file is replaced.",
    ),
    "save": Option(
        Kind.NEW_FILE,
        "debfold inspect",
        "FILE",
        "Write .dbn, .ct, .json or .svg; debfold also .bpseq.",
    ),
    "build": Option(
        Kind.FLAG, "debfold", "", "Go on to a 3D model with these pairs.", False
    ),
    "wait": Option(
        Kind.FLAG,
        "predict fit refine rebuild inspect debfold shell",
        "",
        "By default a typed command returns at once, while a script waits.",
    ),
}
ENGINE_NAMES = {
    option.in_viewers: name
    for name, option in OPTIONS.items()
    if isinstance(option.in_viewers, str)
}
"""Of the options that viewers call otherwise."""


def keywords_of(command: str) -> dict[str, Option]:
    """What the viewers take for one of the engine's commands, by keyword."""
    shared = {
        name if option.in_viewers is True else str(option.in_viewers): option
        for name, option in options_of(command).items()
        if option.in_viewers
    }
    return shared | {name: one for name, one in OWN.items() if one.applies_to(command)}
