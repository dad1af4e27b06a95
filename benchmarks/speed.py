"""Time each feature through the shell, Python, ChimeraX and PyMOL, with peak memory.

    python tests/seeded_weights.py seeded.pt
    python benchmarks/speed.py --rhofold seeded.pt --library LIBRARY \
        --chimerax .venv-chimerax/bin/python --pymol .venv-pymol/bin/python

A shell time is a whole process. The others are a call in a session that has used the
feature once, and a viewer's memory includes its worker's. The RNAs are generated, and
a model of each stands in for its native and gives its map and its restraints.
Start-up is `--help`, the import or, in ChimeraX, a command's first use.
A GPU is used unless CUDA_VISIBLE_DEVICES is empty. Linux only. Prints Markdown.
"""

import argparse
import json
import os
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gemmi
import numpy as np
from peer import measure
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from speed_jobs import RESOLUTION, Job, jobs

from e2efold.formats.structures import read_structure
from e2efold.jobs.executors import THREAD_VARIABLES
from e2efold.molecule.nucleotides import C1

E2EFOLD = [sys.executable, "-m", "e2efold"]
DEBFOLD = [str(Path(sys.executable).with_name("debfold"))]
FEATURES = ("start-up", *jobs(0))
FROM_SEQUENCE = {"start-up", "compact", "templates", "rhofold", "debfold"}
INTERFACES = ("shell", "python", "chimerax", "pymol")
RESIDUES_PER_CONTACT = 15
COMPLEMENT = str.maketrans("ACGU", "UGCA")

Figures = dict[int, tuple[float, float]]
"""Seconds and GiB, by length. Start-up has the length 0."""


def branched_rna(length: int, letters: random.Random) -> str:
    """Helices of four to eight pairs, joined by loops and three-way junctions."""

    def bases(count: int) -> str:
        return "".join(letters.choices("ACGU", (2, 3, 3, 2), k=count))

    if length < 14:
        return bases(length)
    stem = bases(min(letters.randint(4, 8), (length - 6) // 2))
    inside = length - 2 * len(stem) - 2
    left = inside if inside < 40 else letters.randint(inside // 3, 2 * inside // 3)
    arms = branched_rna(left, letters) + branched_rna(inside - left, letters)
    return f"{stem}A{arms}A{stem[::-1].translate(COMPLEMENT)}"


def write_map(model: Path, path: Path, voxel: float = 2.0) -> None:
    structure = read_structure(model)
    atoms = structure.coordinates[structure.atom_mask]
    corner = np.floor(atoms.min(axis=0) / voxel) - 8
    shape = (np.ceil(atoms.max(axis=0) / voxel) + 8 - corner).astype(int)
    counts = np.zeros(shape, dtype=np.float32)
    np.add.at(counts, tuple((atoms / voxel - corner).round().astype(int).T), 1)
    file = gemmi.Ccp4Map()
    file.grid = gemmi.FloatGrid(gaussian_filter(counts, 0.225 * RESOLUTION / voxel))
    file.grid.unit_cell = gemmi.UnitCell(*(shape * voxel), 90, 90, 90)
    file.update_ccp4_header()
    file.write_ccp4_map(str(path))


def write_contacts(model: Path, path: Path) -> None:
    atoms = read_structure(model).coordinates[:, C1]
    contacts = np.argwhere(np.triu(cdist(atoms, atoms) < 12, 12)) + 1
    drawn = np.random.default_rng(0).permutation(contacts)
    rows = drawn[: len(atoms) // RESIDUES_PER_CONTACT]
    path.write_text("".join(f"{i} {j} 0 13\n" for i, j in rows))


def write_inputs(lengths: list[int], options: argparse.Namespace) -> None:
    for n in lengths:
        letters = branched_rna(n, random.Random(n + options.seed))
        Path(f"{n}.fasta").write_text(f">rna\n{letters}\n")
        if Path(f"{n}.mrc").exists() or set(options.features) <= FROM_SEQUENCE:
            continue
        line = f"predict {n}.fasta -o {n}.cif --templates none --no-minimize --seed 1"
        measure([*E2EFOLD, *line.split()], options.timeout)
        write_contacts(Path(f"{n}.cif"), Path(f"{n}.tsv"))
        write_map(Path(f"{n}.cif"), Path(f"{n}.mrc"))


def shell_command(job: Job) -> list[str]:
    if job.command == "debfold":
        return [*DEBFOLD, job.source]
    if job.command == "compare":
        return [*E2EFOLD, job.command, job.source, job.source]
    flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in job.keywords.items()]
    output = [] if job.command == "inspect" else ["-o", f"{job.command}.cif"]
    return [*E2EFOLD, job.command, job.source, *flags, *output]


def in_shell(plan: dict[int, Job], options: argparse.Namespace) -> Figures:
    commands = {n: shell_command(job) for n, job in plan.items()}
    figures = {}
    for n, command in (commands or {0: [*E2EFOLD, "--help"]}).items():
        run = measure(command, options.timeout)
        if not run.finished:
            break
        figures[n] = run.seconds, run.peak_gib
    return figures


def in_session(name: str, plan: dict[int, Job], options: argparse.Namespace) -> Figures:
    python = sys.executable if name == "python" else getattr(options, name)
    report, script = Path("figures.jsonl"), Path(__file__).with_name("speed_session.py")
    report.write_text("")
    command = [python, script, name, json.dumps(list(plan.items())), report]
    measure(list(map(str, command)), options.timeout)
    rows = map(json.loads, report.read_text().splitlines())
    return {n: (seconds, gib) for n, seconds, gib in rows}


def throughput(count: int, options: argparse.Namespace) -> str:
    """Of a batch on one core, then with a job on each of the cores."""
    rnas = (branched_rna(60, random.Random(k)) for k in range(count))
    Path("batch.fasta").write_text("".join(f">r\n{rna}\n" for rna in rnas))
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    cores, seconds = len(os.sched_getaffinity(0)), []
    for n in (1, cores):
        line = f"predict batch.fasta --templates none --jobs {n}"
        with TemporaryDirectory() as output:
            command = [*E2EFOLD, *line.split(), "-o", output]
            seconds.append(measure(command, options.timeout).seconds)
    return (
        f"{count} RNAs of 60 nt: {seconds[0]:.1f} s in one single-threaded job, "
        f"{seconds[1]:.1f} s in {cores} ({seconds[0] / seconds[1]:.2f} times as fast)."
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--lengths", nargs="+", type=int, default=[30, 100, 300, 1000])
    add("--features", nargs="*", choices=FEATURES, default=FEATURES)
    add("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    add("--longest", nargs="+", metavar="FEATURE=N", default=[], help="as in map=300")
    add("--batch", type=int, default=0, metavar="N", help="also time N records")
    for name in ("rhofold", "library", "chimerax", "pymol"):
        add(f"--{name}", type=os.path.abspath, help="without it, its rows are left out")
    add("--inputs", metavar="FOLDER", help="keep the generated inputs, for another run")
    add("--seed", type=int, default=0, help="of the generated RNAs")
    add("--cores", default="0,1", help="one thread on each")
    add("--timeout", type=float, default=900, help="seconds a process")
    return parser.parse_args()


def print_table(options: argparse.Namespace) -> None:
    lengths = sorted(options.lengths)
    longest = dict(item.split("=") for item in options.longest)
    absent = {name for name, value in vars(options).items() if value is None}
    write_inputs(lengths, options)
    print("| Feature | Through |", *(f"{n:,} nt |" for n in lengths))
    print("| --- | --- |", *("--- |" for _ in lengths))
    for feature in options.features:
        plan = {
            n: jobs(n, options.rhofold, options.library)[feature]
            for n in lengths
            if feature != "start-up" and n <= int(longest.get(feature, n))
        }
        needs = "library" if feature == "templates" else feature
        for interface in (i for i in options.interfaces if not {i, needs} & absent):
            if interface == "shell":
                figures = in_shell(plan, options)
            else:
                figures = in_session(interface, plan, options)
            cells = (
                "{:.3g} ({:.1f}) |".format(*figures[n]) if n in figures else "|"
                for n in (lengths if plan else [0])
            )
            print(f"| {feature} | {interface} |", *cells, flush=True)


def main() -> None:
    options = parse_options()
    cores = {int(core) for core in options.cores.split(",")}
    os.sched_setaffinity(0, cores)
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(len(cores))
    os.environ.pop("OPENBLAS_NUM_THREADS", None)
    with TemporaryDirectory() as folder:
        Path(options.inputs or folder).mkdir(exist_ok=True)
        os.chdir(options.inputs or folder)
        print_table(options)
        if options.batch:
            print("\n" + throughput(options.batch, options))


if __name__ == "__main__":
    main()
