"""The grammar of our commands in ChimeraX."""

from collections.abc import Callable
from typing import Any

from chimerax.core.commands import (
    BoolArg,
    CmdDesc,
    EnumOf,
    FloatArg,
    IntArg,
    OpenFileNameArg,
    RestOfLine,
    SaveFileNameArg,
    SaveFolderNameArg,
    StringArg,
    register,
)
from chimerax.core.errors import UserError
from chimerax.e2efold.arguments import (
    ChainsArg,
    DensityArg,
    RegionArg,
    SourceArg,
    StructureArg,
    TextArg,
)
from chimerax.e2efold.viewer import commands_of

from e2efold.viewer.display import VIEWS

EVIDENCE = [("shape", OpenFileNameArg), ("msa", OpenFileNameArg)]
MAP = [
    ("in_map", DensityArg),
    ("resolution", FloatArg),
    ("region", RegionArg),
    ("trim", BoolArg),
]
MODELLING = [
    ("name", StringArg),
    ("seed", IntArg),
    ("minimize", BoolArg),
    ("results_directory", SaveFolderNameArg),
    ("wait", BoolArg),
]


def e2efold(session: Any, source: Any, **options: Any) -> Any:
    """Predict a 3D structure. If waited for, return its models, best first."""
    return _models(_job(session, "e2efold", source, **options))


def e2efold_fit(session: Any, model: Any, **options: Any) -> Any:
    """Fold a copy of a model into a map. If waited for, return it in a list."""
    return _models(_job(session, "fit", model, **options))


def debfold(session: Any, source: Any, **options: Any) -> Any:
    """Predict base pairs. If waited for, return dot-bracket or the models built."""
    result = _job(session, "debfold", source, **options)
    return _models(result) if options.get("build") else result


def e2efold_compare(session: Any, model: Any, to: Any, move: bool = True) -> Any:
    """Superpose and score a model, and return the `Comparison`."""
    with (commands := commands_of(session)).failing_as(UserError):
        return commands.compare(model, to, move=move)


def e2efold_show(session: Any, view: str, model: Any = None) -> None:
    """Colour a model, or show its pairs, pictures or report."""
    with (commands := commands_of(session)).failing_as(UserError):
        commands.display.show(view, model)


def e2efold_save(session: Any, directory: str, model: Any = None) -> None:
    """Write a model and its side files."""
    with (commands := commands_of(session)).failing_as(UserError):
        commands.save(directory, model)


def e2efold_stop(session: Any) -> None:
    """End the running job and the queued ones."""
    commands_of(session).tracker.stop()


def waits(session: Any) -> bool:
    """At the prompt of a window a job runs in the background; in a script it waits."""
    return bool(session.in_script) or not session.ui.is_gui


def _shell(word: str) -> tuple[Callable, dict[str, Any]]:
    def command(session: Any, arguments: str = "") -> None:
        _job(session, "shell", f"{word} {arguments}")

    return command, {"optional": [("arguments", RestOfLine)]}


def _job(session: Any, name: str, /, *arguments: Any, **options: Any) -> Any:
    options.setdefault("wait", waits(session))
    with (commands := commands_of(session)).failing_as(UserError):
        return getattr(commands, name)(*arguments, **options)


def _models(structures: Any) -> list | None:
    return structures and [structure.model for structure in structures]


GRAMMAR: dict[str, tuple[Callable, dict[str, Any]]] = {
    "e2efold": (
        e2efold,
        {
            "required": [("source", SourceArg)],
            "keyword": [
                ("model", TextArg),
                ("pairs", TextArg),
                *EVIDENCE,
                ("templates", SourceArg),
                ("align_to", SourceArg),
                *MAP,
                ("samples", IntArg),
                ("recycles", IntArg),
                ("converge", BoolArg),
                ("device", StringArg),
                *MODELLING,
            ],
        },
    ),
    "e2efold fit": (
        e2efold_fit,
        {
            "required": [("model", ChainsArg)],
            "keyword": [*MAP, *MODELLING],
            "required_arguments": ["in_map"],
        },
    ),
    "e2efold compare": (
        e2efold_compare,
        {
            "required": [("model", ChainsArg)],
            "keyword": [("to", ChainsArg), ("move", BoolArg)],
            "required_arguments": ["to"],
        },
    ),
    "e2efold show": (
        e2efold_show,
        {"required": [("view", EnumOf(VIEWS))], "optional": [("model", StructureArg)]},
    ),
    "e2efold save": (
        e2efold_save,
        {
            "required": [("directory", SaveFolderNameArg)],
            "optional": [("model", StructureArg)],
        },
    ),
    "e2efold stop": (e2efold_stop, {}),
    "e2efold doctor": _shell("doctor"),
    "e2efold weights": _shell("weights"),
    "e2efold templates": _shell("templates"),
    "debfold": (
        debfold,
        {
            "required": [("source", SourceArg)],
            "keyword": [
                *EVIDENCE,
                ("constraints", TextArg),
                ("save", SaveFileNameArg),
                ("build", BoolArg),
                ("name", StringArg),
                ("wait", BoolArg),
            ],
        },
    ),
}


def register_command(command: Any, logger: Any) -> None:
    """Register one of the commands that bundle_info.xml announces."""
    function, grammar = GRAMMAR[command.name]
    description = CmdDesc(**grammar, synopsis=command.synopsis)
    register(command.name, description, function, logger=logger)
