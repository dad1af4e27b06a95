"""Density from atoms, with every way that real maps differ drawn at random.

The variety is what lets a network that never saw a real map read one. The ranges
below are wide on purpose; B factors are in Å², and frequencies in 1/Å.
"""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, fft
from torch.nn.functional import avg_pool3d, interpolate

from e2efold.cryoem.reader.standard import FINEST_DETAIL, low_pass, signal_level
from e2efold.molecule.chemistry import ELEMENTS
from e2efold.molecule.nucleotides import C1, GLYCOSIDIC_N, OP1, OP2, P
from e2efold.training.maps.molecules import NONE, Molecule
from e2efold.training.maps.scenes import BOX

RESOLUTIONS = (2.0, 10.0)
ELECTRON_FACTORS = {"C": 1.0, "N": 0.88, "O": 0.8, "P": 2.2, "": 0.0}
XRAY_FACTORS = {"C": 1.0, "N": 1.17, "O": 1.33, "P": 2.5, "": 0.0}
"""Scattering at small angles, relative to carbon."""
NOISELESS = 0.07
"""The share of maps that are a sum of Gaussians, as viewers calculate them."""
FILTERED = 0.15
"""The share that were cut off well before their signal ends."""
SIGNAL_TO_NOISE = 1 / 3
"""Of a full map, where the correlation between its half maps is 0.143."""
MASK_VOLUME = 60.0
"""In Å³ for each atom: the mask inside which that correlation is taken."""
SHELLS_PER_UNIT = 100

_AXES = torch.meshgrid(
    fft.fftfreq(BOX), fft.fftfreq(BOX), fft.rfftfreq(BOX), indexing="ij"
)
_VECTORS = torch.stack(_AXES, -1)
_SQUARED = _VECTORS.square().sum(-1)
_SHELL = (_SQUARED.sqrt() * SHELLS_PER_UNIT).round().long()
_SHELL_SIZES = _SHELL.flatten().bincount().clamp(min=1)
_FREQUENCIES = torch.arange(len(_SHELL_SIZES)) / SHELLS_PER_UNIT


def draw_resolution(rng: np.random.Generator) -> float:
    """Most often 3 to 7 Å, as maps of RNA are."""
    finest, coarsest = RESOLUTIONS
    return finest * (coarsest / finest) ** rng.beta(1.9, 1.6)


def simulate(scene: Molecule, resolution: float, rng: np.random.Generator) -> Tensor:
    """A standardised volume of BOX³ voxels of 1 Å."""
    noiseless = rng.random() < NOISELESS
    points, weights, mobility = _scatterers(scene, rng, plain=noiseless)
    if noiseless:
        spectrum = fft.rfftn(_spread(points, weights[:, None])[0])
        spectrum *= torch.exp(-(resolution**2) * _SQUARED)
    else:
        spectrum = _reconstruction(points, weights, mobility, resolution, rng)
    spectrum *= low_pass(_FREQUENCIES, FINEST_DETAIL)[_SHELL]
    values = fft.irfftn(spectrum, (BOX,) * 3)
    sample = values[::2, ::2, ::2]
    values = values - sample.median() * (0 if noiseless else rng.uniform(0, 1.2))
    values = values / max(signal_level(values[::2, ::2, ::2]), 1e-9)
    if not noiseless:
        values = _retouched(values, rng)
    return values * np.exp(rng.normal(0, 0.25)) + rng.normal(0, 0.03)


def _scatterers(
    scene: Molecule, rng: np.random.Generator, plain: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every atom's place, weight, and mobility from 0 to 1."""
    factors = XRAY_FACTORS if plain or rng.random() < 0.2 else ELECTRON_FACTORS
    weights = np.vectorize(factors.get)(ELEMENTS)[scene.codes]
    protein = np.full(len(scene.protein), (2 * factors["C"] + factors["O"]) / 3)
    loose = np.zeros(weights.shape)
    ions = np.empty((0, 3))
    if not plain:
        # Charge weakens phosphates in electron scattering, and radiation side chains.
        weights[:, [P, OP1, OP2]] *= rng.choice(
            [1, rng.uniform(0.45, 1.25)], p=[0.3, 0.7]
        )
        weights[:, GLYCOSIDIC_N:] *= rng.uniform(0.9, 1.2)
        protein *= rng.uniform(0.7, 1.1)
        protein[scene.side_chain] *= rng.uniform(0.6, 1)
        exposure = _exposure(scene.atoms[:, C1]) + 0.5 * (
            scene.neighbours[:, 2] == NONE
        )
        own = rng.uniform(0, 0.6) * exposure * rng.exponential(1, len(scene))
        loose += own[:, None]
        loose[:, :GLYCOSIDIC_N] += rng.uniform(0, 0.2)
        bound = scene.atoms[rng.random(len(scene)) < rng.uniform(-0.1, 0.2), OP2]
        ions = bound + rng.normal(0, 1.8, bound.shape)

    points = np.concatenate([scene.atoms.reshape(-1, 3), scene.protein, ions])
    weights = np.concatenate([weights.ravel(), protein, rng.uniform(1, 5, len(ions))])
    loose = np.pad(loose.ravel(), (0, len(points) - loose.size))
    kept = ((points >= 0) & (points < BOX - 1)).all(1)
    points, weights, loose = points[kept], weights[kept], loose[kept]
    waves = np.sin(points @ rng.normal(0, 0.06, (3, 3)) + rng.uniform(0, 7, 3)).sum(1)
    mobility = loose + rng.uniform(0, 0.5) + rng.uniform(0, 0.4) * waves
    weights = weights * (1 - 0.3 * (mobility - 1).clip(0, 2))
    points = points + rng.normal(0, rng.uniform(0, 0.25), points.shape)
    return points.clip(0, BOX - 1.001), weights, mobility.clip(0, 1)


def _exposure(sugars: np.ndarray) -> np.ndarray:
    """From 0 for a buried nucleotide to 1 for one with few others near."""
    places = torch.from_numpy(sugars)
    return (1 - (torch.cdist(places, places) < 12).sum(1).numpy() / 14).clip(0, 1)


def _spread(points: np.ndarray, weights: np.ndarray) -> Tensor:
    """Grids (k, BOX, BOX, BOX), with weights (n, k) shared among the nearest voxels."""
    places = torch.from_numpy(points).float()
    corners = torch.cartesian_prod(*[torch.arange(2)] * 3) + places.long()[:, None]
    shares = (1 - (places[:, None] - corners).abs()).prod(-1)
    voxels = (
        (corners[..., 0] * BOX + corners[..., 1]) * BOX + corners[..., 2]
    ).flatten()
    grids = torch.zeros(weights.shape[1], BOX**3)
    for grid, own in zip(grids, torch.from_numpy(weights).float().T, strict=True):
        grid.index_add_(0, voxels, (shares * own[:, None]).flatten())
    return grids.view(-1, BOX, BOX, BOX)


def _reconstruction(
    points: np.ndarray,
    weights: np.ndarray,
    mobility: np.ndarray,
    resolution: float,
    rng: np.random.Generator,
) -> Tensor:
    """The spectrum of a noisy map, weighted, sharpened and cut off at `resolution`."""
    true_limit = resolution * (rng.uniform(0.5, 0.9) if rng.random() < FILTERED else 1)
    b_factor = rng.uniform(4, 13) * true_limit**2
    squared = _FREQUENCIES.square()
    shares = np.column_stack([1 - mobility, mobility]) * weights[:, None]
    still, moving = fft.rfftn(_spread(points, shares), dim=(1, 2, 3))
    signal = still + moving * _decay(b_factor * rng.uniform(0.4, 2))[_SHELL]
    # Babinet's principle: a molecule shows only by how it differs from the solvent.
    contrast = 1 - max(rng.uniform(-0.25, 0.8), 0) * _decay(rng.uniform(100, 400))
    signal *= (_decay(b_factor) * contrast)[_SHELL]
    if rng.random() < 0.4:  # particles with a preferred orientation
        axis = Rotation.from_quat(rng.normal(size=4)).apply([0, 0, 1])
        along = (_VECTORS @ torch.from_numpy(axis).float()).square()
        signal *= torch.exp(-b_factor * rng.uniform(0, 0.7) / 4 * along)

    energy = signal.real.square() + signal.imag.square()
    power = _SHELL.flatten().bincount(energy.flatten()) / _SHELL_SIZES + 1e-20
    limit = round(SHELLS_PER_UNIT / max(true_limit, 2))
    colour = ((squared + 0.002) / (squared[limit] + 0.002)) ** -rng.uniform(-0.1, 0.5)
    noise = power[limit] / SIGNAL_TO_NOISE * colour
    dilution = (
        BOX**3 / (MASK_VOLUME * max(len(points), 1)) * np.exp(rng.normal(-0.1, 0.6))
    )
    generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
    random = torch.randn(signal.shape, dtype=signal.dtype, generator=generator)
    signal += random * (noise * dilution).sqrt()[_SHELL]

    weighting = (power / (power + noise)) ** rng.choice(
        [0, 0.5, 1], p=[0.2, 0.65, 0.15]
    )
    sharpening = max(rng.uniform(-0.15, 1.0), 0) * b_factor / 4
    gain = torch.exp(sharpening * squared.clamp(max=1.2 / resolution**2))
    edge = low_pass(
        _FREQUENCIES, resolution * rng.uniform(0.9, 1.05), rng.uniform(0.05, 0.4)
    )
    return signal * (weighting * gain * edge)[_SHELL]


def _decay(b_factor: float) -> Tensor:
    return torch.exp(-b_factor / 4 * _FREQUENCIES.square())


def _retouched(values: Tensor, rng: np.random.Generator) -> Tensor:
    """Masks, thresholds and denoising, as depositors apply them."""
    if rng.random() < 0.25:
        smooth = avg_pool3d(values.clamp(min=0)[None, None], 3)
        smooth = avg_pool3d(smooth, 3, stride=1, padding=1)
        mask = (
            smooth / smooth.max().clamp(min=1e-6) / rng.uniform(0.15, 0.45)
        ).square()
        mask = interpolate(mask.clamp(max=1), scale_factor=3, mode="trilinear")
        values = values * mask[0, 0]
    if rng.random() < 0.2:
        level = max(rng.uniform(-0.2, 0.5), 0)
        kept = values - level * rng.integers(2)
        values = torch.where(values > level, kept, 0) ** rng.uniform(0.8, 1.4)
    return values
