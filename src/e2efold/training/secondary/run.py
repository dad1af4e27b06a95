"""Training all of DEBFold. Every stage is saved, so a stopped run goes on."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from torch import nn

from e2efold.errors import InputError
from e2efold.formats.arrays import ArrayFormat
from e2efold.formats.text import replacing
from e2efold.network.devices import choose_device
from e2efold.secondary.base_network import BaseNetwork
from e2efold.secondary.profiles import Profile
from e2efold.secondary.weights import PACKAGED, Parameters, Weights, read_weights
from e2efold.training.secondary import dataset
from e2efold.training.secondary.dataset import Example
from e2efold.training.secondary.loop import (
    Encoded,
    Loss,
    Recipe,
    base_loss,
    descend,
    make_optimizer,
    pair_loss,
)
from e2efold.training.secondary.network import PairNetwork
from e2efold.training.secondary.profiles import fit_profiles

BRIEF = Recipe(
    width=32,
    depth=4,
    steps=900,
    batch=24,
    learning_rate=5e-3,
    completeness_noise=0.1,
    family_weights=(0.05, 0.5, 1.0, 1.5),
)
PAIR_RECIPES = (
    BRIEF,
    BRIEF,
    Recipe(weight_decay=1.0),
    Recipe(steps=4000, dropout=0.2, hidden_bases=0.2),
)
"""Brief training does best on new families, and long training on PDB entries."""
BASE_RECIPE = Recipe(steps=1200, batch=128, learning_rate=2e-3)
DOMAIN_SHARE = 0.1
"""How often a cut-out stem-loop is drawn, against 1 for whole RNAs."""
SHARD, CHECKPOINT_STEPS = 500, 100
"""The most RNAs folded, and steps taken, that an interruption loses."""
CACHE = ArrayFormat("DEBFold feature cache", version=1)

Report = Callable[[str], None]


def train(
    data: Path,
    output: Path,
    members: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    jobs: int = 1,
    report: Report = lambda _message: None,
) -> Path:
    """Fit the family profiles, the pair networks and the paper's network."""
    chosen = choose_device(device)
    whole = dataset.training_examples(data)
    domains = dataset.hairpin_domains(whole)
    encoded = _encoded(whole + domains, output / "cache", jobs, chosen, report)
    stamp = _digest(whole)

    def fit(name: str, recipe: Recipe, seed: int, on_pairs: bool) -> Parameters:
        recipe = replace(recipe, steps=steps or recipe.steps, seed=seed)
        torch.manual_seed(seed)
        network = PairNetwork(recipe.width, recipe.depth) if on_pairs else BaseNetwork()
        odds = dataset.sampling_weights(whole, recipe.family_weights)
        if on_pairs:
            short = dataset.sampling_weights(domains, recipe.family_weights)
            odds = np.r_[odds, DOMAIN_SHARE * short]
        loss, checkpoint = pair_loss if on_pairs else base_loss, output / f"{name}.pt"
        _fit(network.to(chosen), loss, encoded, odds, recipe, checkpoint, stamp, report)
        return {key: value.cpu().numpy() for key, value in network.state_dict().items()}

    recipes = islice(cycle(PAIR_RECIPES), members or len(PAIR_RECIPES))
    ensemble = [fit(f"pairs{k}", r, seed + k, True) for k, r in enumerate(recipes)]
    paper = fit("bases", BASE_RECIPE, seed, False)
    path = output / PACKAGED.name
    Weights(ensemble, _profiles(data, output, report), paper).save(path)
    return path


def _fit(
    network: nn.Module,
    loss: Loss,
    encoded: list[Encoded],
    odds: np.ndarray,
    recipe: Recipe,
    checkpoint: Path,
    stamp: str,
    report: Report,
) -> None:
    optimizer, done = make_optimizer(network, recipe), 0
    settings = asdict(recipe) | {"data": stamp}
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        if saved["settings"] != settings:
            raise InputError(
                f"{checkpoint} is from a run with other data or settings; "
                "choose another folder."
            )
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["step"]

    recent = []
    for step, value in descend(network, optimizer, loss, encoded, odds, recipe, done):
        recent.append(value)
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            state = {
                "network": network.state_dict(),
                "optimizer": optimizer.state_dict(),
            }
            with replacing(checkpoint) as draft:
                torch.save(state | {"settings": settings, "step": step}, draft)
            mean, recent = torch.stack(recent).mean(), []
            report(f"{checkpoint.stem}: step {step} of {recipe.steps}, loss {mean:.4f}")


def _encoded(
    examples: list[Example],
    cache: Path,
    jobs: int,
    device: torch.device,
    report: Report,
) -> list[Encoded]:
    """Fold every example once, keeping the results in shards."""
    shards = [examples[k : k + SHARD] for k in range(0, len(examples), SHARD)]
    files = [cache / f"{_digest(shard)}.safetensors" for shard in shards]
    missing = {f: s for f, s in zip(files, shards, strict=True) if not f.exists()}
    waiting = [example for shard in missing.values() for example in shard]
    fresh = dataset.in_parallel(dataset.fold_and_encode, waiting, jobs)
    for number, (file, shard) in enumerate(missing.items(), 1):
        rows = list(islice(fresh, len(shard)))
        arrays = {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}
        CACHE.write(
            file, arrays, {key: [len(row[key]) for row in rows] for key in arrays}
        )
        report(f"Folded {number} of {len(missing)} shards.")

    encoded = []
    for file in files:
        arrays, sizes = CACHE.read(file)
        columns = [
            torch.tensor(a, device=device).split(sizes[k]) for k, a in arrays.items()
        ]
        encoded += [
            dict(zip(arrays, row, strict=True)) for row in zip(*columns, strict=True)
        ]
    return encoded


def _profiles(data: Path, output: Path, report: Report) -> list[Profile]:
    founders = dataset.read_examples(data, "extra_rfam_classic")
    others = dataset.read_examples(data, "extra_bprna_tr0")
    file = output / "cache" / f"families-{_digest(founders + others)}.safetensors"
    if not file.exists():
        report("Fitting the family profiles.")
        profiles = fit_profiles(founders, others, dataset.family_names(data))
        Weights([], profiles, {}).save(file)
    return read_weights(file).profiles


def _digest(examples: list[Example]) -> str:
    return hashlib.sha256(repr(examples).encode()).hexdigest()[:16]
