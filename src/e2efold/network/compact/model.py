"""The `compact` network behind the interface that the pipeline uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch

from e2efold.molecule.estimate import Distograms, Estimate, Restraints
from e2efold.molecule.interactions import FAMILIES, Pair
from e2efold.molecule.structure import Structure
from e2efold.network.compact.domains import domains
from e2efold.network.compact.features import compact_features, stack
from e2efold.network.compact.network import CompactNetwork
from e2efold.network.compact.stitching import stitched
from e2efold.network.confidence import Calibration
from e2efold.network.devices import inference, reduces_precision
from e2efold.network.heads import expected_value
from e2efold.network.interface import Confidence, Evidence
from e2efold.network.kernels import in_slices
from e2efold.network.output import LARGEST_ALIGNED_ERROR, Output
from e2efold.secondary.decoding import decode

CYCLES, LONG_CYCLES = 2, 1
"""More gain nothing on held-out RNAs. In a long one, a second cycle grows sure of the
first one's guesses."""
MEASURED_LENGTH = 200
"""Few held-out RNAs are longer, and only the solved folds among them came out well."""
LONGEST_UNCUT, LONGEST_WHOLE = 150, 450
"""A longer RNA than the first is run in domains too, and than the second only so."""
PRIOR_SHARE, SETTLED_PAIR = 0.8, (0.3,) * 3
"""A pair is settled if its chance is above this, by the network or by the evidence."""
RAREST_PAIR = 0.05
"""A non-canonical pair with less chance is not passed on."""
NEAR_COPY = 0.8
"""The `Template.closeness` from which a template is trusted fully."""


class CompactModel:
    """Implements `interface.Model`."""

    kind = "compact"
    uses = frozenset({"pairs", "templates", "chains"})

    def length_notes(self, length: int) -> tuple[str, ...]:
        if length <= MEASURED_LENGTH:
            return ()
        return (
            f"At {length:,} nt, trust the helices more than their arrangement: "
            f"compact's accuracy was measured mostly up to {MEASURED_LENGTH} nt.",
        )

    def __init__(
        self,
        network: CompactNetwork,
        calibration: Calibration,
        name: str,
        device: str | torch.device,
    ) -> None:
        self.name, self.device, self.calibration = name, str(device), calibration
        self.network = network.to(device).eval()

    def estimate(
        self,
        evidence: Evidence,
        *,
        recycles: int | None = None,
        seed: int | None = None,
        converge: bool = False,
    ) -> Estimate:
        """A seed leaves dropout on, as in training.

        The network leans too hard on a remote template, and loses detail in a long RNA.
        So it also runs without templates, on the whole or on each domain, and the
        results are averaged.
        """
        length, cycles = len(evidence.sequence), recycles or CYCLES
        copied = any(one.closeness >= NEAR_COPY for one in evidence.templates)
        reduced = reduces_precision(torch.device(self.device), length)
        network = self._reduced if reduced and self.device == "cpu" else self.network
        with inference(self.device, length, mixed=reduced), _dropout(network, seed):
            if length <= LONGEST_UNCUT or copied:
                remote = bool(evidence.templates) and not copied
                estimate = _whole(network, evidence, cycles, also_alone=remote)
            else:
                estimate = _in_domains(network, evidence, recycles)
        return replace(estimate, pairs=evidence.given_pairs)

    def assess(self, estimate: Estimate, structure: Structure) -> Confidence:
        return self.calibration.confidence(estimate, structure)

    @cached_property
    def _reduced(self) -> CompactNetwork:
        """On a CPU, converting each layer's input would undo the gain."""
        return self.network.in_bfloat16()


def _whole(
    network: CompactNetwork, evidence: Evidence, cycles: int, also_alone: bool = False
) -> Estimate:
    features = stack([compact_features(evidence)], len(evidence.sequence))
    batch = {name: tensor.to(network.device) for name, tensor in features.items()}
    alone = {k: v for k, v in batch.items() if not k.startswith("template")}
    run = partial(network, cycles=cycles, triangle=True)
    output = run(batch if evidence.templates else alone)
    if also_alone:
        _blend(output, run(alone))
    return replace(
        output.estimate(evidence.sequence),
        restraints=_restraints(output),
        aligned_error=_aligned_error(output),
    )


def _in_domains(
    network: CompactNetwork, evidence: Evidence, recycles: int | None
) -> Estimate:
    """The pairs are settled first: rivals would average to a melted fold."""
    whole, chances = None, evidence.pair_probabilities
    assert chances is not None
    cycles, guided = recycles or LONG_CYCLES, evidence.templates or evidence.ranges
    if guided or len(chances) <= LONGEST_WHOLE:
        whole = _whole(network, evidence, (recycles or CYCLES) if guided else cycles)
        chances = np.maximum(whole.pair_probabilities, PRIOR_SHARE * chances)
    pairs = evidence.given_pairs or decode(chances, SETTLED_PAIR)
    settled = replace(evidence, pair_probabilities=pairs.matrix, pairs_given=True)
    parts = [(d, _whole(network, d.evidence, cycles)) for d in domains(settled, pairs)]
    return stitched(evidence.sequence, whole, parts)


@contextmanager
def _dropout(network: CompactNetwork, seed: int | None) -> Iterator[None]:
    """Leaves the caller's random numbers as they were."""
    device = network.device
    devices = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(devices, seed is not None, device_type=device.type):
        if seed is not None:
            _seed(device, seed % 2**63)
        network.train(seed is not None)
        yield


def _seed(device: torch.device, seed: int) -> None:
    """`torch.manual_seed` would also reseed every GPU that is not in use."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)


def _blend(output: Output, other: Output) -> None:
    """Average the logits in place, since a long RNA's distograms are large."""
    for head in (
        "distances",
        "torsions",
        "pairs",
        "families",
        "plddt",
        "aligned_error",
    ):
        getattr(output, head).lerp_(getattr(other, head), 0.5)


def _restraints(output: Output) -> Restraints:
    assert output.torsions is not None
    logits = output.distances[0].movedim(1, 0)
    table = in_slices(
        lambda x: x.float().log_softmax(-1), logits, values=4 * logits.numel()
    )
    torsions = output.torsions[0].float().log_softmax(-1)
    return Restraints(
        Distograms.of_triangle(table.cpu().numpy()),
        torsions.cpu().numpy(),
        _noncanonical(output),
    )


def _noncanonical(output: Output) -> tuple[tuple[Pair, float], ...]:
    assert output.families is not None
    chances = output.families[0].float().softmax(-1)[..., 1:].cpu().numpy()
    return tuple(
        (Pair(i, j, FAMILIES[k], False), float(chances[i, j, k]))
        for i, j, k in np.argwhere(chances > RAREST_PAIR).tolist()
        if i < j
    )


def _aligned_error(output: Output) -> np.ndarray:
    assert output.aligned_error is not None
    return expected_value(output.aligned_error[0], LARGEST_ALIGNED_ERROR).cpu().numpy()
