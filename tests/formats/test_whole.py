"""A model's RNA can change while all else in its file stays."""

import pickle

import gemmi
import numpy as np
import pytest
from complexes import METHYLATED, TWO_WAYS, changed, crystal, records
from made_up import tumbled

from e2efold.errors import InputError
from e2efold.formats.whole import WholeModel


@pytest.mark.parametrize("read", [".cif", ".pdb"])
@pytest.mark.parametrize("written", [".cif", ".pdb"])
def test_every_atom_the_cell_and_the_sequence_survive(read, written):
    text = crystal(missing=[12, 13], suffix=read)
    out = pickle.loads(pickle.dumps(WholeModel.parse(text))).text(written)
    again = WholeModel.parse(out)
    assert not changed(text, out)
    assert again.atoms.cell.parameters == (80, 90, 100, 90, 90, 90)
    assert again.atoms.spacegroup_hm == "P 21 21 21"
    assert np.flatnonzero(~again.rna.atom_mask.any(1)).tolist() == [11, 12]


def test_a_revision_moves_only_its_residues_and_carries_a_modification():
    text = crystal()
    whole = WholeModel.parse(text)
    before = whole.modelled("A:1-5")
    after = tumbled(before)
    revised, notes = whole.revised(before, after)
    assert changed(text, revised.text()) == {("A", k, "") for k in range(1, 6)}
    assert not notes
    read = WholeModel.parse(revised.text()).modelled("A:1-5")
    np.testing.assert_allclose(read.coordinates, after.coordinates, atol=2e-3)
    old, new = (records(t)["A", METHYLATED, ""] for t in (text, revised.text()))
    assert [(*a[:3], *a[6:]) for a in old] == [(*a[:3], *a[6:]) for a in new]
    places = {atom[1]: np.array(atom[3:6]) for atom in new}
    assert np.linalg.norm(places["CM2"] - places["O2'"]) == pytest.approx(
        1.42, abs=0.03
    )


def test_the_rest_follows_an_rna_that_is_placed_anew_and_trimmed():
    whole = WholeModel.parse(crystal())
    before = whole.modelled()
    after = tumbled(before).select(np.arange(2, 30))
    revised, notes = whole.revised(before, after, follow=True)
    found = records(revised.text())
    assert ("A", 2, "") not in found
    assert all(atom[2] == "\0" for atom in found["A", TWO_WAYS, ""])
    assert "alternate" in notes[0] and "carried along" in notes[1]

    def span(own):
        ends = own["A", 9, ""][0][3:6], own["P", 1, ""][0][3:6]
        return np.linalg.norm(np.subtract(*ends))

    assert span(found) == pytest.approx(span(records(whole.text())), abs=0.01)


def test_obstacles_leave_out_solvent_unless_asked():
    whole = WholeModel.parse(crystal())
    ids = whole.rna.residue_ids
    assert len(whole.obstacles(ids)) == 12
    assert len(whole.obstacles(ids, solvent=True)) == 14


def test_a_name_too_long_for_pdb_format_is_refused():
    atoms = gemmi.read_structure_string(crystal(), format=gemmi.CoorFormat.Mmcif)
    atoms.rename_chain("P", "LONG")
    with pytest.raises(InputError, match="LONG; use"):
        WholeModel.parse(atoms.make_mmcif_document().as_string()).text(".pdb")
