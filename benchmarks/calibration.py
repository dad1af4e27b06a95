"""Plot pLDDT against lDDT, from what `e2efold benchmark` wrote.

e2efold dataset data --split test
e2efold benchmark data --split nr -o nr.tsv --keep nr
python benchmarks/calibration.py data nr.tsv nr calibration.png
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from e2efold.formats.structures import read_structure
from e2efold.formats.text import read_table
from e2efold.scoring.compare import compare

COLOURS = {"known": "#0053D6", "new": "#FF7D45"}
EDGES = np.arange(30, 101, 10)


def residue_scores(model: Path, native: Path) -> np.ndarray:
    """The pLDDT and lDDT of each residue that the native has, shape (n, 2)."""
    structure = read_structure(model)
    comparison = compare(structure, read_structure(native))
    plddt = structure.b_factors[comparison.model_indices]
    scores = np.column_stack([plddt, 100 * comparison.residue_lddt])
    return scores[~np.isnan(scores).any(axis=1)]


def plot_targets(axes: plt.Axes, targets: list[dict[str, str]]) -> None:
    points = np.array([(t["mean_plddt"], t["lddt"]) for t in targets], float) * (1, 100)
    for fold, colour in COLOURS.items():
        own = points[[target["fold"] == fold for target in targets]]
        axes.scatter(*own.T, s=22, color=colour, label=f"{fold} fold")
    axes.legend(frameon=False, loc="upper left")
    axes.set_title(f"{len(points)} RNAs: r = {np.corrcoef(points.T)[0, 1]:.2f}")


def plot_residues(axes: plt.Axes, points: np.ndarray) -> None:
    bins = np.digitize(points[:, 0], EDGES)
    groups = [points[bins == k] for k in np.unique(bins) if (bins == k).sum() >= 10]
    x, y = np.transpose([group.mean(axis=0) for group in groups])
    low, high = np.transpose([np.percentile(g[:, 1], [10, 90]) for g in groups])
    axes.fill_between(x, low, high, color="#65CBF3", alpha=0.4, lw=0, label="10-90%")
    axes.plot(x, y, "o-", color=COLOURS["known"], label="mean")
    axes.legend(frameon=False, loc="upper left")
    axes.set_title(f"{len(points):,} residues: r = {np.corrcoef(points.T)[0, 1]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "scores", "models", "output"):
        parser.add_argument(name, type=Path)
    paths = parser.parse_args()
    natives = {
        r["id"]: paths.data / r["file"] for r in read_table(paths.data / "index.tsv")
    }
    targets = read_table(paths.scores)
    residues = [
        residue_scores(paths.models / f"{t['id']}.cif", natives[t["id"]])
        for t in targets
    ]

    figure, both = plt.subplots(1, 2, figsize=(8, 4), layout="constrained")
    for axes in both:
        axes.axline((0, 0), slope=1, color="0.7", lw=1, zorder=0)
        axes.set(xlim=(25, 100), ylim=(25, 100), xlabel="pLDDT", ylabel="100 x lDDT")
        axes.spines[["top", "right"]].set_visible(False)
    plot_targets(both[0], targets)
    plot_residues(both[1], np.concatenate(residues))
    figure.savefig(paths.output, dpi=110)


if __name__ == "__main__":
    main()
