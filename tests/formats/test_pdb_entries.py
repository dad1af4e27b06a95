import gzip

import pytest

from e2efold.formats.pdb_entries import pdb_ids, training_entry, training_notes


def header(pdb_id):
    return f"{'HEADER    RNA':50}23-FEB-00   {pdb_id}\nATOM\n"


@pytest.mark.parametrize(
    "name",
    ["1ehz", "1EHZ.cif.gz", "pdb1ehz.ent", "tRNA_1ehz_A.pdb", "pdb_00001ehz.cif #2"],
)
def test_an_entry_is_recognised_by_its_name(name):
    assert training_entry(name) == "1EHZ"
    assert "1EHZ" in training_notes(name)[0]


@pytest.mark.parametrize("name", ["native", "x1ehz", "1ehzz", "1ehz/a.pdb", "4L81", ""])
def test_other_names_are_not(name):
    assert training_notes(name) == ()


@pytest.mark.parametrize(
    "text", [header("1EHZ"), "data_1EHZ\n", "data_x\n_entry.id   1ehz\n"]
)
def test_a_renamed_file_is_recognised_by_its_content(tmp_path, text):
    path = tmp_path / "native.gz"
    path.write_bytes(gzip.compress(text.replace("\n", "\r\n").encode()))
    assert training_entry(path) == "1EHZ"


def test_a_stated_id_overrules_the_name_but_a_placeholder_does_not():
    assert training_entry("1ehz.pdb", header("4L81")) is None
    assert training_entry("1ehz.pdb", header("XXXX")) == "1EHZ"


def test_no_held_out_entry_is_trained_on():
    learned = set(pdb_ids("train", "more", "complexes_train"))
    assert not learned & set(pdb_ids("valid", "test", "long", "complexes_valid"))
