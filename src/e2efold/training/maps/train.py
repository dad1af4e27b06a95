"""Training the map reader. A stopped run goes on from its last save."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from e2efold.cryoem.reader.weights import (
    MapReader,
    ReaderSizes,
    read_reader,
    write_reader,
)
from e2efold.formats.arrays import ArrayFormat
from e2efold.training.maps.lessons import LOSS_WEIGHTS
from e2efold.training.maps.molecules import read_molecules
from e2efold.training.maps.practice import Practice
from e2efold.training.maps.scenes import Scenes
from e2efold.training.muon import Muon, is_matrix

STATE_FORMAT = ArrayFormat("map training state", version=1)
STATE, WEIGHTS, LOG = "state.safetensors", "map_reader.safetensors", "log.jsonl"
MOLECULES = "molecules.safetensors"
MUON_RATE, ADAM_RATE, WEIGHT_DECAY = 0.012, 0.002, 0.02
WARM_UP_STEPS = 40
DECAY_SHARE = 0.65
"""The last share of the steps, over which the rates fall to nothing."""
AVERAGE_DECAY = 0.985
LARGEST_GRADIENT = 5.0
STEPS_PER_SAVE = 100


class Run:
    """A reader with its optimisers and running average, kept in one folder."""

    def __init__(self, reader: MapReader, folder: Path) -> None:
        self.reader, self.folder, self.step = reader, folder, 0
        average = get_ema_multi_avg_fn(AVERAGE_DECAY)
        self.average = AveragedModel(reader, multi_avg_fn=average)
        heads = reader.examiner.head.weight, reader.finder.pose[-1].weight
        matrices = [
            own
            for own in reader.parameters()
            if is_matrix(own) and not any(own is head for head in heads)
        ]
        others = [p for p in reader.parameters() if not any(p is m for m in matrices)]
        self.optimizers: dict[str, torch.optim.Optimizer] = {
            "muon": Muon(matrices, MUON_RATE, WEIGHT_DECAY),
            "adam": torch.optim.AdamW(others, ADAM_RATE, (0.9, 0.98), weight_decay=0),
        }
        if (folder / STATE).exists():
            self._resume()

    def learn(self, losses: dict[str, Tensor], scale: float) -> None:
        """One step, at `scale` times the full rates."""
        self.reader.zero_grad()
        torch.stack([losses[k] * w for k, w in LOSS_WEIGHTS.items()]).sum().backward()
        self.step += 1
        for network in (self.reader.finder, self.reader.examiner):
            norm = torch.nn.utils.clip_grad_norm_(
                network.parameters(), LARGEST_GRADIENT
            )
            if not norm.isfinite():
                return
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * scale
            optimizer.step()
        self.average.update_parameters(self.reader)

    def save(self) -> None:
        tensors = {f"reader.{k}": v for k, v in self.reader.state_dict().items()}
        tensors |= {f"average.{k}": v for k, v in self.average.state_dict().items()}
        for name, optimizer in self.optimizers.items():
            for index, own in optimizer.state_dict()["state"].items():
                tensors |= {f"{name}.{index}.{k}": v for k, v in own.items()}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        header = {"step": self.step, "sizes": asdict(self.reader.sizes)}
        STATE_FORMAT.write(self.folder / STATE, arrays, header)
        assert isinstance(self.average.module, MapReader)
        write_reader(self.average.module, self.folder / WEIGHTS)

    def _resume(self) -> None:
        arrays, header = STATE_FORMAT.read(self.folder / STATE)
        groups: dict[str, dict[str, Tensor]] = {}
        for name, array in arrays.items():
            group, key = name.split(".", 1)
            groups.setdefault(group, {})[key] = torch.from_numpy(array)
        self.reader.load_state_dict(groups["reader"])
        self.average.load_state_dict(groups["average"])
        for name, optimizer in self.optimizers.items():
            state: dict[int, dict[str, Tensor]] = {}
            for key, tensor in groups[name].items():
                index, field = key.split(".")
                state.setdefault(int(index), {})[field] = tensor
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        self.step = header["step"]


def train(
    structures: Iterable[Path],
    folder: Path,
    *,
    steps: int,
    boxes: int,
    seed: int,
    device: torch.device,
    start: Path | None = None,
    report: Callable[[dict[str, float]], None],
) -> Path:
    """Train to step `steps`, from the weights `start` or from none; give the file."""
    folder.mkdir(parents=True, exist_ok=True)
    scenes = Scenes(read_molecules(structures, folder / MOLECULES))
    torch.manual_seed(seed)
    reader = read_reader(start) if start else MapReader(ReaderSizes())
    run = Run(reader.requires_grad_().to(device), folder)
    practice = Practice(reader, scenes, boxes)
    rng = np.random.default_rng((seed, run.step))
    torch.manual_seed(rng.integers(2**62))

    recent, started = [], time.monotonic()
    while run.step < steps:
        losses = practice.losses(rng)
        left = (1 - run.step / steps) / DECAY_SHARE
        run.learn(losses, min((run.step + 1) / WARM_UP_STEPS, 1.0, left))
        recent.append({name: loss.item() for name, loss in losses.items()})
        if run.step % STEPS_PER_SAVE == 0 or run.step == steps:
            run.save()
            row = {"step": run.step, "seconds": round(time.monotonic() - started, 1)}
            row |= {k: round(fmean(own[k] for own in recent), 4) for k in losses}
            with (folder / LOG).open("a") as log:
                print(json.dumps(row), file=log)
            report(row)
            recent, started = [], time.monotonic()
    return folder / WEIGHTS
