"""Unedited entries of the PDB: an open chain must read as its file does."""

import gzip

import numpy as np
import pytest

from e2efold.formats.sequences import read_record
from e2efold.formats.structures import read_structure
from e2efold.molecule.sequence import MAX_LENGTH_3D
from e2efold.viewer.chains import Chains, closest_native

ENTRIES = {
    "1EHZ.cif": 76,  # 14 modified residues
    "1EHZ.pdb": 76,
    "1OSW.pdb": 23,  # an NMR ensemble with hydrogens
    "1A9N.cif": 24,  # two copies, with proteins
    "4QLN.pdb": 125,  # alternate locations, gaps, a nucleotide as ligand
    "1SER.cif": 94,  # insertion codes, 29 residues missing
    "3ADD.cif": 92,
    "5K7C.pdb": 58,  # two strands, one deoxy residue
    "7YR7.cif": 118,
}


@pytest.fixture
def entry(data, tmp_path):
    def unpack(name):
        packed = data / "rna3d" / "natives_raw" / f"{name}.gz"
        (tmp_path / name).write_bytes(gzip.decompress(packed.read_bytes()))
        return tmp_path / name

    return unpack


@pytest.mark.parametrize(("name", "length"), ENTRIES.items())
def test_an_open_entry_reads_as_its_file(app, entry, name, length):
    file = entry(name)
    app.open(file)
    structures = app.commands.viewer.structures()
    record, filed = Chains(structures[0]).record(MAX_LENGTH_3D), read_record(file)
    assert len(record.sequence) == length
    assert (record.sequence, record.residue_ids) == (filed.sequence, filed.residue_ids)

    shown, native = Chains(structures[0]).read(), read_structure(file)
    assert shown.residue_ids == native.residue_ids
    assert np.nanmedian(np.abs(shown.coordinates - native.coordinates)) < 1e-3
    assert closest_native(record, structures).structure == structures[0]


def test_an_ensemble_means_its_first_model(app, entry):
    app.do("e2efold", app.open(entry("1OSW.pdb")), minimize=False)
    assert "Matched 22 of" in app.log()
