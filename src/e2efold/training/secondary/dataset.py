"""DEBFold's labelled RNAs: reading, weighing and encoding them."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np

from e2efold.formats.text import read_table
from e2efold.molecule.pairs import UNPAIRED, BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.candidates import find_candidates
from e2efold.secondary.thermodynamics import FoldingProblem, ensemble_probabilities
from e2efold.secondary.votes import algorithm_votes, minimum_energy_folds
from e2efold.training.labelled import NO_FAMILY, Labelled, read_labelled

Encoded = dict[str, np.ndarray]
T = TypeVar("T")

KINDS = ("guide", "predicted", "published", "classic")
"""Of family, from the least trusted labels up. Guides are miRNAs and snoRNAs."""
GUIDES_PER_FAMILY = 3
"""They are over half of Rfam's seeds, and their labels are the least trusted."""
LONGEST_ORDINARY, LONGEST_CLASSIC = 300, 420
"""Folding takes cubic time, so only the classic families may be longer."""
FAMILY_DAMPING = 0.6
"""A member is drawn less often by its family's size to this power."""
DOMAIN_SPANS, DOMAIN_PAIRS, DANGLING_SHARE = (18, 60), 5, 0.4
"""A stem-loop that is cut out: its span, its fewest pairs, and how often it may keep
unpaired ends."""


@dataclass(frozen=True)
class Example(Labelled):
    """An RNA, with how far its family's structure is trusted."""

    kind: str = "published"
    """One of `KINDS`."""


def read_examples(folder: Path, name: str) -> list[Example]:
    """Read `name`.tsv.gz, and each family's kind from families.tsv."""
    families = read_table(folder / "families.tsv", "family", "type", "structure_source")
    kinds = {row["family"]: _kind(row) for row in families}
    extra = name.startswith("extra")
    return [
        Example(
            **vars(rna), kind="classic" if extra else kinds.get(rna.family, "published")
        )
        for rna in read_labelled(folder / f"{name}.tsv.gz")
    ]


def training_examples(folder: Path) -> list[Example]:
    """What the networks learn from: no very long RNAs, and few guides a family."""
    seen: Counter[str] = Counter()
    examples = []
    for example in read_examples(folder, "train"):
        seen[example.family] += 1
        repeated = example.kind == "guide" and seen[example.family] > GUIDES_PER_FAMILY
        if len(example.sequence) <= LONGEST_ORDINARY and not repeated:
            examples.append(example)
    classic = read_examples(folder, "extra_rfam_classic")
    curated = read_examples(folder, "extra_bprna_tr0")
    return [
        *examples,
        *(e for e in classic if len(e.sequence) <= LONGEST_CLASSIC),
        *(
            e
            for e in curated
            if e.family == NO_FAMILY and len(e.sequence) <= LONGEST_ORDINARY
        ),
    ]


def sampling_weights(examples: list[Example], weights: tuple[float, ...]) -> np.ndarray:
    """From a weight for each kind to chances, (n,). A family's size matters little."""
    sizes = Counter(example.family for example in examples)
    weight = dict(zip(KINDS, weights, strict=True))
    chances = np.array(
        [weight[e.kind] / sizes[e.family] ** FAMILY_DAMPING for e in examples]
    )
    return chances / chances.sum()


def encode(example: Example, ensembles: np.ndarray, minima: list[BasePairs]) -> Encoded:
    """The inputs and targets of both networks."""
    codes, partners = example.sequence.codes, example.pairs.partners
    candidates = find_candidates(codes, ensembles)
    i, j = candidates.pairs.T
    free = partners == UNPAIRED
    left_out = ensembles.mean(axis=0)[free][:, free].sum() / 2
    labelled = len(example.pairs.pairs)
    arrays = {
        "bases": candidates.base_features,
        "pairs": candidates.pair_features,
        "formed": partners[i] == j,
        "votes": algorithm_votes(codes, ensembles, minima),
        "paired": ~free,
        "style": [
            labelled / (labelled + left_out + 1e-3),
            example.kind == "guide",
            example.kind == "predicted",
        ],
    }
    encoded = {name: np.array(array, np.float16) for name, array in arrays.items()}
    return encoded | {"indices": candidates.pairs.astype(np.int16)}


def fold_and_encode(example: Example) -> Encoded:
    """Run the algorithms, which is most of the work, and `encode`."""
    problem = FoldingProblem(example.sequence)
    return encode(
        example, ensemble_probabilities(problem), minimum_energy_folds(problem)
    )


def hairpin_domains(examples: list[Example]) -> list[Example]:
    """Cut one short stem-loop from each RNA, like those that NMR studies."""
    domains = []
    for number, example in enumerate(examples):
        random, partners = np.random.default_rng(number), example.pairs.partners
        low, high = DOMAIN_SPANS
        closing = [(i, j) for i, j in example.pairs.pairs if low <= j - i <= high]
        if example.kind == "guide" or not closing:
            continue
        start, end = closing[random.integers(len(closing))]
        for _ in range(random.integers(3) * (random.random() < DANGLING_SHARE)):
            start -= int(start > 0 and partners[start - 1] == UNPAIRED)
            end += int(end + 1 < len(partners) and partners[end + 1] == UNPAIRED)
        inside = [p for p in example.pairs.indices if start <= p[0] and p[1] <= end]
        if len(inside) >= DOMAIN_PAIRS:
            sequence = RnaSequence((example.sequence.letters[start : end + 1],))
            pairs = BasePairs.from_pairs(len(sequence), np.array(inside) - start)
            domains.append(replace(example, sequence=sequence, pairs=pairs))
    return domains


def family_names(folder: Path) -> dict[str, str]:
    """Rfam's name for each accession."""
    rows = read_table(folder / "families.tsv", "family", "name")
    return {row["family"]: row["name"] for row in rows}


def in_parallel(
    function: Callable[[Example], T], examples: list[Example], jobs: int
) -> Iterator[T]:
    """`map` over several processes."""
    if jobs == 1:
        yield from map(function, examples)
        return
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from pool.map(function, examples, chunksize=8)


def _kind(family: dict[str, str]) -> str:
    if "miRNA" in family["type"] or "snoRNA" in family["type"]:
        return "guide"
    return "predicted" if family["structure_source"] == "predicted" else "published"
