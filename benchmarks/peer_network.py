"""Time a model's network alone and warm, which is how papers report GPU speed.

    python benchmarks/peer_network.py compact --device cuda --lengths 96 1024

Prints one tab-separated line a size: the median seconds, and the peak memory so far.
"""

import argparse
import random
import resource
import statistics
import timeit
from functools import partial

import torch

from e2efold.molecule.sequence import RnaSequence
from e2efold.network.allocator import tune_allocator
from e2efold.network.interface import Evidence, Model
from e2efold.network.models import load_model
from e2efold.secondary.fold import pair_probabilities


def random_evidence(model: Model, length: int, depth: int) -> Evidence:
    letters = random.Random(length)
    rows = tuple("".join(letters.choices("ACGU", k=length)) for _ in range(depth))
    sequence = RnaSequence(rows[:1])
    if "pairs" in model.uses:
        return Evidence(sequence, pair_probabilities(sequence))
    return Evidence(sequence, alignment=rows)


def peak_gib(device: str) -> float:
    if device.startswith("cuda"):
        return torch.cuda.max_memory_allocated(device) / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--lengths", nargs="+", type=int, default=[96])
    parser.add_argument("--rows", nargs="+", type=int, default=[1])
    parser.add_argument("--recycles", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    model = load_model(options.model, options.device)
    print("nt\trows\tfirst_seconds\twarm_seconds\tpeak_gib")
    for length in options.lengths:
        for depth in options.rows:
            evidence = random_evidence(model, length, depth)
            run = partial(model.estimate, evidence, recycles=options.recycles)
            first, *warm = timeit.repeat(run, number=1, repeat=1 + options.repeats)
            figures = first, statistics.median(warm or [first]), peak_gib(model.device)
            print(length, depth, *(f"{x:.3f}" for x in figures), sep="\t", flush=True)


if __name__ == "__main__":
    tune_allocator()
    main()
