"""The shell, Python, both viewers and the help pages offer the same options."""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command
from viewer_apps import only_chimerax, only_pymol

import e2efold
from e2efold.cli import debfold_app, e2efold_app
from e2efold.prediction.options import OPTIONS, Options, options_of
from e2efold.prediction.viewer_keywords import OWN
from e2efold.secondary.fold import METHODS

ROOT = Path(__file__).parents[2]
COMMANDS = {
    "predict": ("e2efold", "e2efold.html#predict", "predict.md"),
    "fit": ("e2efold fit", "e2efold.html#fit", "cryo-em.md"),
    "refine": ("e2efold refine", "e2efold.html#refine", "refinement.md"),
    "rebuild": ("e2efold rebuild", "e2efold.html#rebuild", "rebuild.md"),
    "inspect": ("e2efold inspect", "e2efold.html#inspect", "inspect.md"),
    "debfold": ("debfold", "debfold.html#options", "debfold.md"),
}
each_command = pytest.mark.parametrize("command", COMMANDS)


def defaults(command):
    return {name: option.default for name, option in options_of(command).items()}


def viewer_keywords(command):
    """A selection names a chain or residues; the viewers have words of their own."""
    renamed = {"native": "align_to", "map": "in_map"}
    shared = {renamed.get(name, name) for name in defaults(command)} - {
        "native_chain",
        "residues",
    }
    return shared | {name for name, own in OWN.items() if own.applies_to(command)}


def test_the_options_that_users_were_promised():
    assert {"raw", "method", "dms"} <= viewer_keywords("predict")
    assert {"method", "dms", "target", "weights"} <= viewer_keywords("debfold")
    assert OPTIONS["method"].choices == METHODS


@each_command
def test_python(command):
    parameters = inspect.signature(getattr(e2efold, command)).parameters
    others = ("source", "chain", "progress")
    offered = {k: v.default for k, v in parameters.items() if k not in others}
    assert offered == defaults(command)


@each_command
def test_the_shell(command):
    program = get_command(debfold_app() if command == "debfold" else e2efold_app())
    parameters = getattr(program, "commands", {}).get(command, program).params
    others = ("source", "chain", "output", "jobs", "scheduler", "as_json")
    offered = {p.name: p.default for p in parameters if p.name not in others}
    assert offered == defaults(command)


@only_chimerax
@each_command
def test_chimerax(command):
    from chimerax_session import get_session

    get_session()
    from chimerax.e2efold.commands import GRAMMAR

    _, grammar = GRAMMAR[COMMANDS[command][0]]
    assert {name for name, _ in grammar["keyword"]} == viewer_keywords(command)


@only_pymol
@each_command
def test_pymol_and_its_help(command):
    from pymol import CmdException

    from e2efold import pymol_plugin

    function = getattr(pymol_plugin, COMMANDS[command][0].replace(" ", "_"))
    with pytest.raises(CmdException, match="nonsense is not one of") as refusal:
        function("GGGAAACCC", nonsense=1)
    listed = set(re.findall(r"\w+", str(refusal.value).partition(" of ")[2]))
    explained = set(re.findall(r"^ {8}(\w+)=", function.__doc__, re.MULTILINE))
    assert listed == explained == viewer_keywords(command)


@each_command
def test_the_chimerax_help_page(command):
    page, anchor = COMMANDS[command][1].split("#")
    html = (ROOT / "bundle/docs/user/commands" / page).read_text(encoding="utf-8")
    section = html.partition(f'<h4 id="{anchor}">')[2].partition("<h4")[0]
    keywords = re.findall(r"<tr><td><b>(\w+)</b>", section)
    snake = {re.sub("(?=[A-Z])", "_", keyword).lower() for keyword in keywords}
    assert snake == viewer_keywords(command)


@each_command
def test_the_manual(command):
    text = (ROOT / "docs" / COMMANDS[command][2]).read_text(encoding="utf-8")
    named = set(re.findall(r"--(?:no-)?([a-z-]+)", text))
    assert {name.replace("_", "-") for name in defaults(command)} <= named


def test_an_option_of_another_command_is_an_error():
    with pytest.raises(e2efold.InputError, match="samples is not one of"):
        Options.of("fit", {"samples": 2})


@pytest.mark.parametrize(
    "line",
    ["--seed 1 --seed 2", "--msa=a --msa b", "-o a.cif", "--minimize --no-minimize"],
)
def test_a_repeated_option_is_refused(shell, line):
    status, _, err = shell("predict", "GGGAAACCC", "-o", "m.cif", *line.split())
    assert (status, err.count("\n")) == (1, 1)
    assert "is given more than once" in err
