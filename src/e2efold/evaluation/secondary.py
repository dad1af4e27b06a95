"""DEBFold beside its baselines, on RNAs of known structure."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import RNA

from e2efold.errors import InputError
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.scoring.metrics import pair_scores
from e2efold.secondary.decoding import maximum_expected_accuracy
from e2efold.secondary.fold import METHODS, debfold
from e2efold.secondary.thermodynamics import FoldingProblem, ensemble_probabilities
from e2efold.training.secondary.dataset import Example, in_parallel, read_examples


class Score(NamedTuple):
    """One method on one set. F1 counts exact pairs, and every pair of the reference."""

    set: str
    method: str
    rnas: int
    mean_f1: float
    median_f1: float
    cpu_ms: float
    """For one RNA."""


def _vienna_mfe(sequence: RnaSequence) -> BasePairs:
    return BasePairs.from_dot_bracket(RNA.fold(str(sequence))[0])


def _vienna_mea(sequence: RnaSequence) -> BasePairs:
    """What `RNAfold --MEA` does."""
    compound = RNA.fold_compound(str(sequence))
    compound.exp_params_rescale(compound.mfe()[1])
    compound.pf()
    return BasePairs.from_dot_bracket(compound.MEA()[0])


def _average(sequence: RnaSequence) -> BasePairs:
    ensembles = ensemble_probabilities(FoldingProblem(sequence))
    return maximum_expected_accuracy(ensembles.mean(axis=0))


BASELINES = {"mfe": _vienna_mfe, "mea": _vienna_mea, "average": _average}


def benchmark(
    folder: Path,
    sets: list[str] | None = None,
    methods: list[str] | None = None,
    weights: Path | None = None,
    jobs: int = 1,
) -> Iterator[Score]:
    """Score each method on each set: by default all of them, on every test set."""
    known = [*BASELINES, *reversed(METHODS)]
    if not set(methods or ()) <= set(known):
        raise InputError(f"The methods are {', '.join(known)}.")
    sets = sets or sorted(p.name.split(".")[0] for p in folder.glob("test_*.tsv.gz"))
    if not sets:
        raise InputError(f"{folder} holds no test_*.tsv.gz.")
    for name in sets:
        examples = read_examples(folder, name)
        for method in methods or known:
            results = in_parallel(partial(_score, method, weights), examples, jobs)
            f1, seconds = np.array(list(results)).T
            figures = map(float, (f1.mean(), np.median(f1), 1000 * seconds.mean()))
            yield Score(name, method, len(examples), *figures)


def _score(method: str, weights: Path | None, example: Example) -> tuple[float, float]:
    start = time.process_time()
    if method in BASELINES:
        pairs = BASELINES[method](example.sequence)
    else:
        pairs = debfold(example.sequence, method=method, weights=weights).pairs
    return pair_scores(pairs, example.pairs).f1, time.process_time() - start
