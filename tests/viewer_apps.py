"""Real ChimeraX and real PyMOL behind one face, so that a test is written once.

What these do and observe goes through the viewers' own commands, not our adapters.
"""

import os
import re
import time
from html import unescape
from importlib.util import find_spec

import numpy as np
import pytest

from e2efold.viewer.host import Command, Spec

HAS_CHIMERAX = find_spec("grako") is not None
HAS_PYMOL = find_spec("pymol") is not None
only_chimerax = pytest.mark.skipif(not HAS_CHIMERAX, reason="needs ChimeraX")
only_pymol = pytest.mark.skipif(not HAS_PYMOL, reason="needs PyMOL")

HAIRPIN = "GGCAGCCAGACUUCGGUCUGGCUGCC"
STEM = "(((((((((((....)))))))))))"


class App:
    """A model is a `Spec`: `#1` in ChimeraX, an object's name in PyMOL."""

    def spell(self, command, /, *arguments, **options):
        return self.commands.viewer.spell(Command(command, arguments, options))

    def do(self, command, /, *arguments, **options):
        """Type one of our commands, and return the models that appear."""
        before = self.models()
        self.type(self.spell(command, *arguments, **options))
        return [model for model in self.models() if model not in before]

    def finish(self):
        """Play the event loop until no job is left."""
        self.wait_until(lambda: not self.commands.tracker.busy)

    def reported(self, label):
        """The number after a label of the latest report."""
        return float(re.findall(rf" {label} (-?[\d.]+)", self.log())[-1])


class ChimeraX(App):
    def __init__(self):
        from chimerax_session import get_session

        self.session = get_session()
        from chimerax.core.errors import UserError
        from chimerax.e2efold.viewer import commands_of

        self.commands, self.error = commands_of(self.session), UserError

    def type(self, text):
        from chimerax_session import run

        return run(self.session, text)

    def reset(self):
        self.type("close session")
        self.session.test_log.messages.clear()

    def html(self):
        return "".join(text for _, text in self.session.test_log.messages)

    def log(self):
        return " ".join(unescape(re.sub("<[^>]*>", " ", self.html())).split())

    def wait_until(self, done):
        self.session.ui.wait_until(done, timeout=300)

    def open(self, path):
        (model, *_) = self.type(f'open "{path}"')
        return Spec(f"#{model.id[0]}")

    def models(self):
        from chimerax.atomic import all_atomic_structures

        return [Spec(f"#{m.id_string}") for m in all_atomic_structures(self.session)]

    def part(self, model, chains, span=None):
        return Spec(f"{model}/{','.join(chains)}" + (f":{span}" if span else ""))

    def atoms(self, spec):
        from chimerax.atomic import AtomsArg

        return AtomsArg.parse(spec, self.session)[0]

    def trace(self, spec):
        return self.atoms(f"{spec} & @C3'").scene_coords

    def numbers(self, spec):
        return self.atoms(f"{spec} & @C3'").residues.numbers.tolist()

    def colours(self, spec):
        colours = self.atoms(f"{spec} & @C3'").residues.ribbon_colors
        return colours[:, :3].astype(float)

    def b_factors(self, spec):
        return self.atoms(f"{spec} & @C3'").bfactors

    def selected(self):
        return self.numbers("sel")

    def shown(self):
        return [m for m in self.models() if self.atoms(m)[0].structure.visible]

    def pair_count(self, model):
        return self.atoms(model)[0].structure.pbg_map["base pairs"].num_pseudobonds

    def unmet_count(self, model):
        group = self.atoms(model)[0].structure.pbg_map.get("unmet restraints")
        return group.num_pseudobonds if group else 0

    def draw_distance(self, model, first, second):
        self.type(f"distance {model}:{first}@C1' {model}:{second}@C1'")
        return Spec("distances")

    def atom_count(self, spec):
        return len(self.atoms(spec))

    def centre(self):
        return self.session.main_view.center_of_rotation

    def drag(self, *models):
        moved = "".join(models)
        self.type(f"turn 1,2,3 70 models {moved}; move x 40 models {moved}")

    def sphere(self, *numbers):
        return Spec(",".join(map(str, numbers)))

    def close(self, model):
        self.type(f"close {model}")

    def rename(self, model):
        self.type(f"rename {model} id #77")
        return Spec("#77")

    def reopen_session(self, folder):
        self.type(f"save {folder}/saved.cxs; close session; open {folder}/saved.cxs")


class PyMol(App):
    def __init__(self):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        from pymol import CmdException, cmd
        from pymol.Qt import QtWidgets

        from e2efold.pymol_plugin.commands import grammar_of

        self.qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.cmd, self.commands = cmd, grammar_of(cmd).commands
        self.error, self.capture, self.printed = CmdException, None, ""

    def type(self, text):
        """As PyMOL's prompt does, except that it would print an error and go on."""
        from pymol import parsing

        if text.startswith(("e2efold", "debfold")):
            assert parsing.split(text, ";", 1) == [text]
            function = self.cmd.keyword[text.split()[0]][0]
            words = parsing.parse_arg(text, _self=self.cmd)
            arguments, options = parsing.prepare_call(function, words, _self=self.cmd)
            return function(*arguments, **options)
        return self.cmd.do(text)

    def reset(self):
        self.cmd.reinitialize()
        self.printed = ""

    def log(self):
        self.printed += "".join(self.capture.readouterr())
        return " ".join(self.printed.split())

    def wait_until(self, done):
        deadline = time.monotonic() + 300
        while not done():
            assert time.monotonic() < deadline
            self.qt.processEvents()
            time.sleep(0.01)

    def open(self, path):
        name = self.cmd.get_unused_name("opened")
        self.cmd.load(str(path), name)
        return Spec(name)

    def models(self):
        return list(map(Spec, self.cmd.get_names_of_type("object:molecule")))

    def part(self, model, chains, span=None):
        residues = f" and resi {span}" if span else ""
        return Spec(f"{model} and chain {'+'.join(chains)}{residues}")

    def atoms(self, spec):
        return self.cmd.get_model(f"({spec}) and name C3' and alt +A").atom

    def trace(self, spec):
        return np.array([atom.coord for atom in self.atoms(spec)])

    def numbers(self, spec):
        return [atom.resi_number for atom in self.atoms(spec)]

    def colours(self, spec):
        found = []
        self.cmd.iterate(
            f"{spec} and name C3'", "add(color)", space={"add": found.append}
        )
        return 255 * np.array([self.cmd.get_color_tuple(index) for index in found])

    def b_factors(self, spec):
        return np.array([atom.b for atom in self.atoms(spec)])

    def selected(self):
        return self.numbers("sele")

    def shown(self):
        enabled = self.cmd.get_names("objects", enabled_only=1)
        return [model for model in self.models() if model in enabled]

    def pair_count(self, model, kind="pairs_"):
        entries = filter(None, self.cmd.get_session()["names"])
        drawn = (entry for entry in entries if entry[0].startswith(f"{model}_{kind}"))
        return sum(entry[5][2][0][0] // 2 for entry in drawn)

    def unmet_count(self, model):
        return self.pair_count(model, "unmet")

    def draw_distance(self, model, first, second):
        ends = (f"{model} and resi {number} and name C1'" for number in (first, second))
        self.cmd.distance("known", *ends)
        return Spec("known")

    def atom_count(self, spec):
        return self.cmd.count_atoms(spec)

    def centre(self):
        return np.array(self.cmd.get_position())

    def drag(self, *models):
        for model in models:
            self.cmd.rotate([1, 2, 3], 70, object=model, camera=0, origin=[5, 5, 5])
            self.cmd.translate([40, 0, 0], object=model, camera=0)

    def sphere(self, *numbers):
        return Spec(numbers)

    def close(self, model):
        self.cmd.delete(model)

    def rename(self, model):
        self.cmd.set_name(model, "renamed")
        return Spec("renamed")

    def reopen_session(self, folder):
        self.cmd.save(f"{folder}/saved.pse")
        self.cmd.reinitialize()
        del self.cmd._pymol.session.e2efold
        self.cmd.load(f"{folder}/saved.pse")


def rmsd(first, second):
    """Where they lie."""
    return float(np.sqrt(np.square(first - second).sum(axis=1).mean()))
