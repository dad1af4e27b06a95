"""Density from atoms, with every way that real maps differ drawn at random.

The variety is what lets a network that never saw a real map read one. The ranges
below are wide on purpose; B factors are in Å², and frequencies in 1/Å.
"""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, fft
from torch.nn.functional import avg_pool3d, interpolate

from e2efold.cryoem.reader.standard import low_pass, signal_level
from e2efold.cryoem.resampling import FINEST_DETAIL
from e2efold.cryoem.sightings import PARTNER
from e2efold.molecule.chemistry import ELEMENTS
from e2efold.molecule.geometry import unit
from e2efold.molecule.nucleotides import (
    C1,
    GLYCOSIDIC_N,
    HOOGSTEEN_EDGE,
    O2,
    OP1,
    OP2,
    SLOTS,
    P,
)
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
HIGH_PASSED = 0.12
"""The share that lack their coarsest detail, as crystallographic maps do."""
SIGNAL_TO_NOISE = 1 / 3
"""Of a full map, where the correlation between its half maps is 0.143."""
NOISIEST = (0.2, 0.65)
"""Noise over signal inside a mask, beyond which nobody would publish a map."""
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
    loose, ions = np.zeros(weights.shape), np.empty((0, 3))
    if not plain:
        weights *= _strengths(scene.codes, rng)
        protein *= rng.uniform(0.7, 1.1)
        protein[scene.side_chain] *= rng.uniform(0.6, 1)  # radiation damage
        unpaired = scene.neighbours[:, PARTNER] == NONE
        exposure = _exposure(scene.atoms[:, C1]) + 0.5 * unpaired
        own = rng.uniform(0, 0.6) * exposure * rng.exponential(1, len(scene))
        loose += own[:, None]
        loose[:, :GLYCOSIDIC_N] += rng.uniform(0, 0.35)
        sites = scene.atoms[:, [OP2, O2, HOOGSTEEN_EDGE]].reshape(-1, 3)
        bound = sites[rng.random(len(sites)) < rng.uniform(-0.05, 0.15)]
        ions = bound + unit(rng.normal(size=bound.shape)) * rng.uniform(2, 4)
        atoms = torch.from_numpy(scene.atoms).flatten(0, 1).nan_to_num(-BOX)
        ions = ions[
            (torch.cdist(torch.tensor(ions).float(), atoms) > 1.9).all(1).numpy()
        ]

    points = np.concatenate([scene.atoms.reshape(-1, 3), scene.protein, ions])
    weights = np.concatenate([weights.ravel(), protein, rng.uniform(0.7, 4, len(ions))])
    loose = np.pad(loose.ravel(), (0, len(points) - loose.size))
    kept = ((points >= 0) & (points < BOX - 1)).all(1)
    points, weights, loose = points[kept], weights[kept], loose[kept]
    waves = np.sin(points @ rng.normal(0, 0.06, (3, 3)) + rng.uniform(0, 7, 3)).sum(1)
    mobility = loose + rng.uniform(0, 0.5) + rng.uniform(0, 0.4) * waves
    weights = weights * (1 - 0.3 * (mobility - 1).clip(0, 2))
    points = points + rng.normal(0, rng.uniform(0, 0.25), points.shape)
    return points.clip(0, BOX - 1.001), weights, mobility.clip(0, 1)


def _strengths(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much stronger each atom is than its element, shape (L, SLOTS).

    Charge weakens phosphates and carbonyls in electron scattering, and hydrogens
    strengthen their carriers. So a base must be told by shape, not by weight alone.
    """
    strengths = np.ones((len(codes), SLOTS)) + rng.normal(0, 0.05, SLOTS)
    strengths[ELEMENTS[codes] == "O"] *= rng.uniform(0.75, 1.15)
    if rng.random() < 0.7:
        strengths[:, [P, OP1, OP2]] *= rng.uniform(0.5, 1.3)
    each = rng.normal(1, rng.uniform(0, 0.09), (len(codes), 1))
    strengths[:, GLYCOSIDIC_N:] *= rng.uniform(0.85, 1.3) * each
    return strengths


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
    b_factor = rng.uniform(4, 14) * true_limit**2
    squared = _FREQUENCIES.square()
    shares = np.column_stack([1 - mobility, mobility]) * weights[:, None]
    still, moving = fft.rfftn(_spread(points, shares), dim=(1, 2, 3))
    signal = still + moving * _decay(b_factor * rng.uniform(0.4, 2))[_SHELL]
    # Babinet's principle: a molecule shows only by how it differs from the solvent.
    contrast = 1 - max(rng.uniform(-0.3, 0.9), 0) * _decay(rng.uniform(80, 400))
    if rng.random() < HIGH_PASSED:
        contrast *= 1 - _decay(rng.uniform(300, 3000))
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

    weighting = rng.choice([0, 0.5, 1], p=[0.12, 0.68, 0.2])
    sharpening = rng.triangular(0, 0.85, 1.25) * b_factor / 4
    cut_off, edge = resolution * rng.uniform(0.9, 1.05), rng.uniform(0.05, 0.4)
    gain = (power / (power + noise)) ** weighting * low_pass(
        _FREQUENCIES, cut_off, edge
    )
    gain *= torch.exp(sharpening * squared.clamp(max=1.2 / resolution**2))

    passed = _SHELL_SIZES * gain.square()
    loudness = float((noise * passed).sum() / (power * passed).sum())
    level = min(np.exp(rng.normal(-0.2, 0.6)), rng.uniform(*NOISIEST) ** 2 / loudness)
    dilution = BOX**3 / (MASK_VOLUME * max(len(points), 1))
    generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
    random = torch.randn(signal.shape, dtype=signal.dtype, generator=generator)
    return (signal + random * (noise * level * dilution).sqrt()[_SHELL]) * gain[_SHELL]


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
