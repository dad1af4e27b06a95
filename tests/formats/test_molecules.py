"""No molecule of an input is dropped or joined in silence."""

from dataclasses import replace

import gemmi
import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, shaken

from e2efold.formats.pair_tables import ct_text
from e2efold.formats.pairs import read_pairs
from e2efold.formats.sequences import BadRecord, read_record, read_records
from e2efold.formats.structures import cif_text, pdb_text
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure, default_residue_ids


def together(*parts):
    chains = tuple(chain for part in parts for chain in part.sequence.chains)
    atoms = np.concatenate([part.coordinates for part in parts])
    return Structure.from_coordinates(RnaSequence(chains), atoms)


def shifted(structure, x=80.0):
    return structure.moved(np.eye(3), np.array([x, 0, 0]))


def as_models(*parts):
    texts = []
    for number, part in enumerate(parts, start=1):
        part = replace(part, residue_ids=default_residue_ids(part.sequence))
        lines = [
            x for x in pdb_text(part).splitlines() if x.startswith(("ATOM", "TER"))
        ]
        texts.append("\n".join([f"MODEL     {number:4d}", *lines, "ENDMDL\n"]))
    return "".join(texts)


def strands():
    duplex = folded(*DUPLEX)
    return duplex.select(np.arange(12)), duplex.select(np.arange(12, 24))


@pytest.mark.parametrize("selection", [None, "A,B"])
def test_separate_copies_are_folded_once_at_their_fullest(selection):
    hairpin = folded(*HAIRPIN)
    text = cif_text(together(hairpin.select(np.arange(2, 28)), shifted(hairpin)))
    record = read_record(text_file(text), selection)
    assert str(record.sequence) == HAIRPIN[0]
    assert "not folded again: chain A." in record.notes[-1]


def text_file(text, name="in.cif"):
    with open(name, "w") as file:  # noqa: PTH123
        file.write(text)
    return name


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("touching", "chains"), [(4, 1), (12, 2)])
def test_copies_are_a_dimer_only_if_much_of_their_pairing_joins_them(touching, chains):
    """Each copy is a hairpin with a tail, and the tails pair."""
    copies = []
    for k, tail in enumerate(strands()):
        paired = slice(touching) if k == 0 else slice(12 - touching, 12)
        atoms = shifted(tail, 200.0 * (k + 1)).coordinates
        atoms[paired] = tail.coordinates[paired]
        hairpin = shifted(folded(*HAIRPIN), -90.0 * (k + 1))
        atoms = np.concatenate([hairpin.coordinates, atoms])
        sequence = RnaSequence((HAIRPIN[0] + tail.sequence.letters,))
        copies.append(Structure.from_coordinates(sequence, atoms))
    record = read_record(text_file(cif_text(together(*copies))))
    assert len(record.sequence.chains) == chains


def test_named_chains_that_differ_stay_one_job():
    text = cif_text(together(folded(*HAIRPIN), shifted(strands()[0])))
    assert len(read_record(text_file(text), "A,B").sequence.chains) == 2


@pytest.mark.parametrize("form", ["pdb", "cif", "run together"])
def test_an_assemblys_second_strand_in_a_second_model(form):
    text = as_models(*strands())
    if form == "cif":
        parsed = gemmi.read_pdb_string(text)
        parsed.setup_entities()
        text = parsed.make_mmcif_document().as_string()
    elif form == "run together":
        text = "".join(pdb_text(strand).replace(" B ", " A ") for strand in strands())
    record = read_record(text_file(text, "in.pdb"))
    assert str(record.sequence) == DUPLEX[0]
    assert "more of the assembly" in record.notes[-1]


def test_an_ensemble_is_its_first_model_and_says_so():
    hairpin = folded(*HAIRPIN)
    text = as_models(hairpin, shaken(hairpin, 1.0), shifted(hairpin))
    record = read_record(text_file(text, "in.pdb"))
    assert str(record.sequence) == HAIRPIN[0]
    assert "2 only repeat the first" in record.notes[-1]


def test_a_dna_chain_is_named_as_left_out():
    lines = []
    for line in pdb_text(folded(*DUPLEX)).splitlines():
        if line.startswith("ATOM") and line[21] == "B":
            name = "D" + line[19].replace("U", "T")
            lines += [] if "O2'" in line else [f"{line[:18]}{name}{line[20:]}"]
        elif line.startswith("ATOM"):
            lines.append(line)
    record = read_record(text_file("\n".join(lines), "in.pdb"))
    assert record.notes == ("Only RNA is read, so DNA (chain B) is left out.",)


def test_dna_letters_get_a_note():
    assert "folded as RNA, not as DNA" in read_record("ggttggtgtgg").notes[0]
    assert read_record("GG(GTP)UUGG").notes[0].startswith("Modified")


def test_every_rna_of_a_ct_file():
    def table(name, letters, marks):
        return ct_text(name, RnaSequence((letters,)), BasePairs.from_dot_bracket(marks))

    text = table("one", "GGGAAACCC", "(((...)))") + table(
        "one", "GGGAAACCC", "((.....))"
    )
    file = text_file(text + table("two", "GCUUCGGC", "((....))"), "in.ct")
    one, two = read_records(file)
    assert (one.name, len(one.pairs.pairs), two.name) == ("one", 3, "two")
    assert "the first is used" in one.notes[0]
    assert read_pairs(file, two.sequence) == two.pairs


@pytest.mark.parametrize(
    "text",
    [
        ">strand_A\nGGCA\n((((\n>strand_B\nAA\n..\n>strand_C\nUGCC\n))))\n",
        ">x nts=10 [whole]\nGGCA&AA&UGCC\n((((&..&))))\n>x-A #1 nts=4 [chain] RNA\n"
        "GGCA\n((((\n>x-B #2 [chain] RNA\nAA\n..\n>x-C #3 [chain] RNA\nUGCC\n))))\n",
    ],
)
@pytest.mark.parametrize("with_pairs", [True, False])
def test_a_record_for_each_strand_is_one_complex(text, with_pairs):
    complex_, after = read_records(text + ">z\nGGGAAACCC\n", with_pairs=with_pairs)
    assert (str(complex_.sequence), after.name) == ("GGCA&AA&UGCC", "z")
    assert not with_pairs or complex_.pairs.dot_bracket() == "((((..))))"


def test_a_mistyped_record_does_not_swallow_the_next():
    bad, *good = read_records(
        ">a\nGGGAAACCC\n(((...)).\n" + ">b\nGGAAACC\n((...))\n" * 3
    )
    assert isinstance(bad, BadRecord)
    assert [len(record.pairs.pairs) for record in good] == [2, 2, 2]
