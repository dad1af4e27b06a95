"""A whole training run in one folder: prepare the data, train, calibrate."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

from e2efold.errors import InputError
from e2efold.molecule.sequence import UNKNOWN, RnaSequence
from e2efold.network.allocator import reusing_memory
from e2efold.network.checkpoint import (
    Network,
    new_network,
    read_checkpoint,
    write_checkpoint,
)
from e2efold.network.compact.network import CompactNetwork
from e2efold.network.devices import choose_device
from e2efold.network.models import load_model, read_network
from e2efold.network.weights import weights_path
from e2efold.templates.library import Library, build_library, structure_files
from e2efold.training.labelled import Labelled, read_labelled, read_seed
from e2efold.training.recipe import Recipe
from e2efold.training.tertiary.batches import AlignmentBatches, PairBatches
from e2efold.training.tertiary.calibration import fit_calibration, trials
from e2efold.training.tertiary.distillation import Teacher
from e2efold.training.tertiary.examples import (
    INDEX,
    Example,
    Source,
    made_from,
    read_examples,
    write_examples,
)
from e2efold.training.tertiary.gradients import compiled
from e2efold.training.tertiary.loop import BEST, Trainer
from e2efold.training.tertiary.preparation import Preparation, Track, unrelated

DATA, MODEL = "data", "model.safetensors"


@dataclass(frozen=True)
class Data:
    """The files that a run learns from."""

    structures: Path
    valid: Path | None = None
    """Without them, a twentieth of the clusters is held out."""
    homologs: Sequence[Path] = ()
    distil: Sequence[Path] = ()
    teacher: str | None = None
    alignments: Path | None = None
    more: Sequence[Path] = ()
    """Further folders of structures."""
    more_valid: Sequence[Path] = ()
    exclude: Sequence[Path] = ()
    """Structures whose close relatives are neither threaded nor distilled."""


@dataclass(frozen=True)
class Run:
    """Each stage is skipped, or goes on, if the folder holds its result."""

    folder: Path
    recipe: Recipe
    data: Data
    start: str | None = None
    """A model to fine-tune."""
    device: str = "auto"
    workers: int = 0
    compile: bool = False
    note: Callable[[str], None] = print
    track: Track = lambda items, _: items

    def train(self, report: Callable[[dict[str, float]], None]) -> Path | None:
        """Give the finished model's path, in the first of `torchrun`'s processes."""
        with _processes(self.device) as (device, first), ExitStack() as stack:
            network = self._network().to(device)
            if first:
                self._prepare_once()
            if distributed.is_initialized():
                distributed.barrier()
            examples = read_examples(self.folder / DATA)
            held_out = [e for e in examples if e.source == Source.HELD_OUT]
            learned = [e for e in examples if e.source != Source.HELD_OUT]
            batches = (
                PairBatches(
                    learned, self.recipe.sampling, fixed_shapes=device.type == "cuda"
                )
                if isinstance(network, CompactNetwork)
                else AlignmentBatches(
                    learned, self.recipe.sampling, folder=self.data.alignments
                )
            )
            if first and isinstance(batches, AlignmentBatches):
                self._count_alignments(batches, examples)
            trainer = Trainer(
                network, replace(self.recipe, network=network.config), self.folder
            )
            if self.compile and device.type == "cuda":
                stack.enter_context(compiled(network.trunk))
            elif self.compile:
                self.note(
                    "The network is not compiled: only an NVIDIA GPU gains by it."
                )
            stack.enter_context(reusing_memory(device.type == "cpu"))
            trainer.run(batches, batches.validation(held_out), report, self.workers)
        return self._calibrate(batches.held_out(held_out)) if first else None

    def _network(self) -> Network:
        torch.manual_seed(self.recipe.seed)  # the same weights in every process
        if self.start is None:
            return new_network(self.recipe.network)
        network = read_network(weights_path(self.start))[0]
        if type(network.config) is not type(self.recipe.network):
            fitting = "compact" if isinstance(network, CompactNetwork) else "paper"
            raise InputError(f"To fine-tune {self.start}, use the preset {fitting}.")
        return network

    def _prepare_once(self) -> None:
        """A stored set is used again, but only by the command that it was made for."""
        sources = json.dumps([asdict(self.data), self.start], default=os.path.realpath)
        if not (self.folder / DATA / INDEX).exists():
            write_examples(self._prepare(), self.folder / DATA, sources)
            return
        data, start = json.loads(made_from(self.folder / DATA))
        if json.dumps([asdict(Data(**data)), start]) != sources:
            raise InputError(
                f"{self.folder} holds a run on other data; choose another folder."
            )

    def _prepare(self) -> list[Example]:
        data = self.data
        library = self._library(data.structures, *data.more)
        preparation = Preparation(library, self.recipe.seed)
        if data.valid is None:
            preparation, held_out = preparation.split()
        else:
            held_out = self._library(data.valid, *data.more_valid)
        barred = [*held_out, *(self._library(*data.exclude) if data.exclude else ())]
        targets = [known.structure.sequence for known in barred]
        distilled = []
        if data.teacher is not None:
            teacher = Teacher(
                load_model(data.teacher, self.device), preparation.searcher
            )
            candidates = self.track(self._labelled(data.distil, targets), "Distilling")
            distilled = list(filter(None, map(teacher.fold, candidates)))
        return preparation.examples(
            held_out, self._labelled(data.homologs, targets), distilled, self.track
        )

    def _labelled(
        self, paths: Sequence[Path], targets: Sequence[RnaSequence]
    ) -> list[Labelled]:
        """From tables, and from folders of Stockholm files."""
        rnas = []
        for path in paths:
            if not path.is_dir():
                rnas += read_labelled(path)
            elif seeds := sorted(path.glob("*.sto*")):
                rnas += [rna for seed in seeds for rna in read_seed(seed)]
            else:
                raise InputError(f"{path} holds no Stockholm file, named NAME.sto.")
        kept = [rna for rna in rnas if UNKNOWN not in rna.sequence.letters]
        if vague := len(rnas) - len(kept):
            self.note(f"{vague:,} of {len(rnas):,} rows are skipped: ambiguous bases.")
        apart = unrelated(kept, targets)
        if close := len(kept) - len(apart):
            self.note(f"{close:,} rows are skipped: they resemble a held-out RNA.")
        return apart

    def _count_alignments(
        self, batches: AlignmentBatches, examples: list[Example]
    ) -> None:
        solved = [
            e for e in examples if e.source in (Source.EXPERIMENT, Source.HELD_OUT)
        ]
        if alone := sum(len(batches.tokens(example)) == 1 for example in solved):
            self.note(
                f"{alone:,} of {len(solved):,} solved RNAs have no matching alignment, "
                "and are used with their sequence alone."
            )

    def _library(self, *folders: Path) -> Library:
        files = [path for folder in folders for path in structure_files(folder)]
        return build_library(self.track(files, "Reading"), self.note)

    def _calibrate(self, held_out: Sequence[Example]) -> Path:
        network, calibration = read_checkpoint(self.folder / BEST)
        if isinstance(network, CompactNetwork):
            model = load_model(str(self.folder / BEST), self.device)
            examples = self.track(held_out, "Calibrating")
            calibration = fit_calibration(t for e in examples for t in trials(model, e))
        write_checkpoint(network, self.folder / MODEL, calibration)
        return self.folder / MODEL


@contextmanager
def _processes(name: str) -> Iterator[tuple[torch.device, bool]]:
    """This process's device, and whether it is the first that `torchrun` started."""
    if (
        distributed.is_torchelastic_launched()
        and name != "cpu"
        and torch.cuda.is_available()
    ):
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))  # before any GPU is tried
    device = choose_device(name)
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")
    if not distributed.is_torchelastic_launched():
        yield device, True
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(days=1))  # preparation
    try:
        yield device, distributed.get_rank() == 0
    finally:
        distributed.destroy_process_group()
