"""One row of `speed.py`: a feature, at each length, in Python, ChimeraX or PyMOL."""

import json
import os
import re
import shlex
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))


class Python:
    """Each interface has `start`, and `prepared`, which gives the call to be timed."""

    def start(self):
        self.e2efold = import_module("e2efold")

    def prepared(self, command, source, keywords):
        import_module("e2efold.network.allocator").tune_allocator()
        return partial(getattr(self.e2efold, command), source, **keywords)


class ChimeraX:
    def __init__(self):
        tools = import_module("chimerax_session")
        session = tools.get_session()
        self.do = lambda line: tools.run(session, line)

    def start(self):
        """ChimeraX imports a bundle only when one of its commands is first used."""
        self.do("usage e2efold")

    def prepared(self, command, source, keywords):
        self.do("close")
        if source.endswith(".cif"):
            self.do(f"open {source} id 1")
            source = "#1/" + keywords.pop("residues", "A")
        for key, word in [("map", "inMap"), ("native", "to")]:
            if key in keywords:
                self.do(f"open {keywords.pop(key)} id 2")
                source += f" {word} #2"
        name = {"predict": "e2efold", "debfold": "debfold"}.get(command)
        words = (f"{key} {shlex.quote(str(value))}" for key, value in keywords.items())
        return partial(
            self.do, " ".join([name or f"e2efold {command}", source, *words])
        )


class PyMol:
    def __init__(self):
        self.cmd = import_module("pymol").cmd
        self.cmd.reinitialize()

    def start(self):
        self.plugin = import_module("e2efold.pymol_plugin")

    def prepared(self, command, source, keywords):
        self.cmd.delete("all")
        arguments = [source]
        if source.endswith(".cif"):
            self.cmd.load(source, "one")
            residues = keywords.pop("residues", "").removeprefix("A:")
            arguments = [f"one and resi {residues}" if residues else "one"]
        if "map" in keywords:
            self.cmd.load(keywords.pop("map"), "two")
            keywords["in_map"] = "two"
        if "native" in keywords:
            self.cmd.load(keywords.pop("native"), "two")
            arguments.append("two")
        name = {"predict": "e2efold", "debfold": "debfold"}.get(command)
        function = getattr(self.plugin, name or f"e2efold_{command}")
        return partial(function, *arguments, **keywords)


def peak_gib() -> float:
    """Of this process and its children, added up."""
    total = 0
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            text = status.read_text()
        except OSError:
            continue
        peak = re.search(r"VmHWM:\s+(\d+)", text)
        if peak and re.search(rf"^P?Pid:\s+{os.getpid()}$", text, re.MULTILINE):
            total += int(peak[1])
    return total / 2**20


def main() -> None:
    name, plan = sys.argv[1], json.loads(sys.argv[2])
    interface = {"python": Python, "chimerax": ChimeraX, "pymol": PyMol}[name]()

    def record(n, call):
        start = time.perf_counter()
        call()
        seconds = time.perf_counter() - start
        with Path(sys.argv[3]).open("a") as report:
            print(json.dumps([n, seconds, peak_gib()]), file=report)

    record(0, interface.start)
    for n, (command, source, keywords) in plan[:1] + plan:  # the first call is cold
        record(n, interface.prepared(command, source, dict(keywords)))


if __name__ == "__main__":
    main()
