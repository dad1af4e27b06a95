"""`e2efold predict` with a checkpoint in the authors' format."""

import gemmi
import numpy as np
import pytest
from seeded_weights import CASES
from typer.testing import CliRunner

from e2efold.cli import e2efold_app
from e2efold.formats.structures import read_structure
from e2efold.network.atoms import GEOMETRY
from e2efold.scoring.chemistry import chemistry_faults


def predict(name, checkpoint, output, *options):
    case = np.load(CASES / f"{name}.npz")
    arguments = [
        *("predict", case["sequence"], "--msa", CASES / f"{name}.a3m", "-o", output),
        *("--model", checkpoint, *options),
    ]
    runner = CliRunner()
    result = runner.invoke(
        e2efold_app(), [*map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return case


@pytest.mark.parametrize(("name", "tolerance"), [("single12", 5e-4), ("msa29", 0.05)])
def test_raw_output_is_the_authors(seeded_checkpoint, tmp_path, name, tolerance):
    case = predict(name, seeded_checkpoint, tmp_path / "raw.cif", "--raw")
    (chain,) = gemmi.read_structure(str(tmp_path / "raw.cif"))[0]
    expected = zip(case["c10.refined"], case["c10.plddt"], strict=True)
    for residue, (slots, plddt) in zip(chain, expected, strict=True):
        names = [atom[0] for atom in GEOMETRY["residues"][residue.name]["atoms"]]
        found = [residue.sole_atom(name).pos.tolist() for name in names]
        rounding = 5e-4
        np.testing.assert_allclose(
            found, slots[: len(names)], atol=tolerance + rounding
        )
        assert residue[0].b_iso == pytest.approx(100 * plddt, abs=0.06)


def test_refined_output_has_valid_chemistry(seeded_checkpoint, tmp_path):
    predict("single12", seeded_checkpoint, tmp_path / "model.cif", "--converge")
    assert not chemistry_faults(read_structure(tmp_path / "model.cif"))
