"""`e2efold predict` with a checkpoint in the authors' format."""

import gemmi
import numpy as np
import pytest
from seeded_weights import CASES

from e2efold.formats.structures import read_structure
from e2efold.network.atoms import GEOMETRY
from e2efold.scoring.chemistry import chemistry_faults


@pytest.fixture
def predict(shell, seeded_checkpoint):
    def predict(name, output, *options):
        case = np.load(CASES / f"{name}.npz")
        inputs = case["sequence"], "--msa", CASES / f"{name}.a3m"
        ending = shell(
            "predict", *inputs, "--model", seeded_checkpoint, "-o", output, *options
        )
        assert ending.status == 0, ending.err
        return case

    return predict


@pytest.mark.parametrize(("name", "tolerance"), [("single12", 5e-4), ("msa29", 0.05)])
def test_raw_output_is_the_authors(predict, tmp_path, name, tolerance):
    case = predict(name, tmp_path / "raw.cif", "--raw")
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


def test_refined_output_has_valid_chemistry(predict, tmp_path):
    predict("single12", tmp_path / "model.cif", "--converge")
    assert not chemistry_faults(read_structure(tmp_path / "model.cif"))
