"""Time whole `e2efold predict` processes beside another program, on the same cores.

    python tests/seeded_weights.py weights/seeded.pt
    python benchmarks/peer.py weights/seeded.pt --cores 0,1 --peer \
        'env HF_HUB_OFFLINE=1 python RhoFold/inference.py \
         --ckpt {checkpoint} --device {device} \
         --input_fas {fasta} --input_a3m {a3m} --output_dir {output} --relax_steps 0'

Without HF_HUB_OFFLINE, RhoFold first downloads its own weights.
The inputs are random, since neither network's time depends on the letters.
Linux only. Prints one tab-separated line a run.
"""

import argparse
import os
import random
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

PREDICT = f"{shlex.quote(sys.executable)} -m e2efold predict {{fasta}} -o {{output}} "
OURS = {
    "rhofold": PREDICT + "--device {device} --model {checkpoint} --msa {a3m} --raw",
    "compact": PREDICT + "--device {device} --templates none",
}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gib: float
    finished: bool


def measure(command: list[str], timeout: float) -> Run:
    """Run a command to its end, or stop it after `timeout` seconds."""
    with TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        timer = threading.Timer(timeout, process.kill)
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        seconds = time.perf_counter() - start
        if status and seconds < timeout:
            log.seek(0)
            sys.exit(f"{shlex.join(command)} failed:\n{log.read()}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Run(seconds, cpu_seconds, usage.ru_maxrss / 2**20, not status)


def write_inputs(folder: Path, length: int, depth: int) -> dict[str, Path]:
    letters = random.Random(length)
    rows = ["".join(letters.choices("ACGU", k=length)) for _ in range(depth)]
    records = [f">row{index}\n{row}\n" for index, row in enumerate(rows)]
    (folder / "query.fasta").write_text(records[0])
    (folder / "query.a3m").write_text("".join(records))
    return {"fasta": folder / "query.fasta", "a3m": folder / "query.a3m"}


def compare(options: argparse.Namespace, length: int, depth: int) -> None:
    commands = {name: OURS[name] for name in options.models}
    if options.peer:
        commands["peer"] = options.peer
    runs = {}
    with TemporaryDirectory() as folder:
        fields = vars(options) | write_inputs(Path(folder), length, depth)
        for name, command in commands.items():
            fields["output"] = Path(folder, name)
            words = [word.format(**fields) for word in shlex.split(command)]
            runs[name] = measure(words, options.timeout)
    for name, run in runs.items():
        figures = [f"{value:.2f}" for value in run[:3]]
        ratio = f"{runs['peer'].seconds / run.seconds:.1f}" if options.peer else ""
        ending = "finished" if run.finished else "stopped"
        print(length, depth, name, *figures, ratio, ending, sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--peer", metavar="COMMAND")
    parser.add_argument("--models", nargs="+", choices=OURS, default=["rhofold"])
    parser.add_argument("--lengths", nargs="+", type=int, default=[70, 100, 190])
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 128])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cores", default="0,1", help="one thread on each")
    parser.add_argument("--timeout", type=float, default=3600, help="seconds a run")
    options = parser.parse_args()

    cores = {int(core) for core in options.cores.split(",")}
    os.sched_setaffinity(0, cores)
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENMM_CPU_THREADS"):
        os.environ[variable] = str(len(cores))
    print("nt\trows\tprogram\tseconds\tcpu_seconds\tpeak_gib\tspeed_up\tending")
    for length in options.lengths:
        for depth in options.rows:
            compare(options, length, depth)


if __name__ == "__main__":
    main()
