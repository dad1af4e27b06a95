"""One row of `speed.py`: a feature, at each length, in Python, ChimeraX or PyMOL."""

import json
import os
import re
import shlex
import sys
import time
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))


class Python:
    """Each interface has `start`, the untimed `open`, and `run`."""

    def start(self):
        self.e2efold = import_module("e2efold")

    def open(self, files):
        import_module("e2efold.network.allocator").tune_allocator()

    def run(self, feature, n, keywords):
        if feature == "debfold":
            self.e2efold.debfold(f"{n}.fasta")
        elif feature == "compare":
            self.e2efold.compare(f"{n}.cif", f"{n}.cif")
        elif feature == "map":
            in_map = {"map": f"{n}.mrc", "resolution": float(keywords["resolution"])}
            self.e2efold.predict(f"{n}.fasta", **keywords | in_map)
        else:
            self.e2efold.predict(f"{n}.fasta", **keywords)


class ChimeraX:
    def __init__(self):
        tools = import_module("chimerax_session")
        session = tools.get_session()
        self.do = lambda line: tools.run(session, line)

    def start(self):
        """ChimeraX imports a bundle only when one of its commands is first used."""
        self.do("usage e2efold")

    def open(self, files):
        self.do("close")
        for file in files:
            self.do(f"open {file}")

    def run(self, feature, n, keywords):
        words = " ".join(
            f"{key} {shlex.quote(value)}" for key, value in keywords.items()
        )
        predict = f"e2efold {n}.fasta {words}"
        self.do(
            {
                "debfold": f"debfold {n}.fasta",
                "compare": "e2efold compare #1 to #2",
                "map": f"{predict} inMap #1",
            }.get(feature, predict)
        )


class PyMol:
    def __init__(self):
        self.cmd = import_module("pymol").cmd
        self.cmd.reinitialize()

    def start(self):
        self.plugin = import_module("e2efold.pymol_plugin")

    def open(self, files):
        self.cmd.delete("all")
        for name, file in zip(("one", "two"), files, strict=False):
            self.cmd.load(file, name)

    def run(self, feature, n, keywords):
        if feature == "debfold":
            self.plugin.debfold(f"{n}.fasta")
        elif feature == "compare":
            self.plugin.e2efold_compare("one", "two")
        else:
            in_map = {"in_map": "one"} if feature == "map" else {}
            self.plugin.e2efold(f"{n}.fasta", **keywords | in_map)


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
    name, feature, lengths, keywords = json.loads(sys.argv[1])
    interface = {"python": Python, "chimerax": ChimeraX, "pymol": PyMol}[name]()

    def record(n, call, *arguments):
        start = time.perf_counter()
        call(*arguments)
        seconds = time.perf_counter() - start
        with Path(sys.argv[2]).open("a") as report:
            print(json.dumps([n, seconds, peak_gib()]), file=report)

    if feature == "start-up":
        record(lengths[0], interface.start)
        return
    interface.start()
    for n in [lengths[0], *lengths]:  # the second figure replaces the cold one
        files = {"compare": [f"{n}.cif"] * 2, "map": [f"{n}.mrc"]}
        interface.open(files.get(feature, []))
        record(n, interface.run, feature, n, keywords)


if __name__ == "__main__":
    main()
