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
    RepeatOf,
    RestOfLine,
    SaveFileNameArg,
    SaveFolderNameArg,
    StringArg,
    register,
)
from chimerax.core.errors import UserError
from chimerax.e2efold.arguments import (
    ChainsArg,
    ContextArg,
    DensityArg,
    RegionArg,
    RestraintsArg,
    SourceArg,
    StructureArg,
    TextArg,
)
from chimerax.e2efold.viewer import commands_of

from e2efold.prediction.option import Kind
from e2efold.prediction.viewer_keywords import keywords_of
from e2efold.viewer.display import VIEWS

PARSERS = {
    Kind.FLAG: BoolArg,
    Kind.INTEGER: IntArg,
    Kind.NUMBER: FloatArg,
    Kind.TEXT: StringArg,
    Kind.TEXT_OR_FILE: TextArg,
    Kind.FILE: OpenFileNameArg,
    Kind.STRUCTURE: SourceArg,
    Kind.ATOMS: ContextArg,
    Kind.MAP: DensityArg,
    Kind.REGION: RegionArg,
    Kind.RESTRAINTS: RestraintsArg,
    Kind.NEW_FILE: SaveFileNameArg,
    Kind.FOLDER: SaveFolderNameArg,
}


def e2efold(session: Any, source: Any, **options: Any) -> Any:
    """Predict a 3D structure. If waited for, return its models, best first."""
    return _models(_job(session, "e2efold", source, **options))


def e2efold_fit(session: Any, model: Any, **options: Any) -> Any:
    """Fold a copy of a model into a map. If waited for, return it in a list."""
    return _models(_job(session, "revise", "fit", model, **options))


def e2efold_refine(session: Any, model: Any, **options: Any) -> Any:
    """Give a copy of a model valid chemistry. If waited for, return it in a list."""
    return _models(_job(session, "revise", "refine", model, **options))


def e2efold_rebuild(session: Any, residues: Any, **options: Any) -> Any:
    """Build part of a copy of a model anew. If waited for, return the samples."""
    return _models(_job(session, "revise", "rebuild", residues, **options))


def e2efold_inspect(session: Any, model: Any, **options: Any) -> Any:
    """Log a model's pairs and faults. If waited for, return its dot-bracket."""
    return _job(session, "inspect", model, **options)


def debfold(session: Any, source: Any, **options: Any) -> Any:
    """Predict base pairs. If waited for, return dot-bracket or the models built."""
    result = _job(session, "debfold", source, **options)
    return _models(result) if options.get("build") else result


def e2efold_compare(session: Any, model: Any, to: Any, move: bool = True) -> Any:
    """Superpose and score a model, and return the `Comparison`."""
    with (commands := commands_of(session)).failing_as(UserError):
        return commands.compare(model, to, move=move)


def e2efold_show(session: Any, view: str, model: Any = None, save: str = "") -> None:
    """Colour a model, or show its pairs, pictures or report."""
    with (commands := commands_of(session)).failing_as(UserError):
        commands.display.show(view, model, save)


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


def _grammar(command: str, argument: str, parser: Any) -> dict[str, Any]:
    keywords = []
    for keyword, option in keywords_of(command).items():
        one = EnumOf(option.choices) if option.choices else PARSERS[option.kind]
        keywords.append((keyword, RepeatOf(one) if option.several else one))
    return {"required": [(argument, parser)], "keyword": keywords}


GRAMMAR: dict[str, tuple[Callable, dict[str, Any]]] = {
    "e2efold": (e2efold, _grammar("predict", "source", SourceArg)),
    "e2efold fit": (
        e2efold_fit,
        _grammar("fit", "model", ChainsArg) | {"required_arguments": ["in_map"]},
    ),
    "e2efold refine": (e2efold_refine, _grammar("refine", "model", ChainsArg)),
    "e2efold rebuild": (e2efold_rebuild, _grammar("rebuild", "residues", ChainsArg)),
    "e2efold inspect": (e2efold_inspect, _grammar("inspect", "model", ChainsArg)),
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
        {
            "required": [("view", EnumOf(VIEWS))],
            "optional": [("model", StructureArg)],
            "keyword": [("save", SaveFileNameArg)],
        },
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
    "debfold": (debfold, _grammar("debfold", "source", SourceArg)),
}


def register_command(command: Any, logger: Any) -> None:
    """Register one of the commands that bundle_info.xml announces."""
    function, grammar = GRAMMAR[command.name]
    description = CmdDesc(**grammar, synopsis=command.synopsis)
    register(command.name, description, function, logger=logger)
