import csv
from dataclasses import replace

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, shaken, tumbled
from motifs import together, with_hoogsteen_partner

import e2efold
from e2efold.errors import InputError
from e2efold.molecule.nucleotides import BACKBONE, C1, C4, P
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.scoring.compare import compare
from e2efold.scoring.superposition import rmsd


def numbered(structure, numbers, chain="X"):
    return replace(structure, residue_ids=tuple(ResidueId(chain, n) for n in numbers))


def test_a_moved_and_renumbered_copy_is_perfect():
    model = folded(*HAIRPIN)
    native = numbered(tumbled(model), range(101, 131))
    result = compare(model, native)
    assert (result.rmsd, result.rmsd_all_atom) == pytest.approx((0, 0), abs=1e-6)
    assert (result.tm_score, result.lddt, result.inf) == pytest.approx((1, 1, 1))
    assert (result.n_residues, result.notes) == (30, ())
    assert result.rmsd_in_place > 5
    moved = model.moved(result.rotation, result.translation)
    assert rmsd(moved.coordinates, native.coordinates) < 1e-6


def test_an_outlier_is_never_pruned():
    native = folded(*HAIRPIN)
    atoms = native.coordinates.copy()
    atoms[-1] += 30
    result = compare(replace(native, coordinates=atoms), native)
    assert result.rmsd > 5
    assert result.rmsd == pytest.approx(np.sqrt(np.mean(result.deviations**2)))
    assert result.deviations.argmax() == result.residue_lddt.argmin() == 29
    assert result.tm_score == pytest.approx(29 / 30, abs=1e-3)


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize(
    "gap", [[0], [5], [6], [11], [12], [14, 15], [3, 4, 5, 20, 29]]
)
def test_a_break_in_the_chain_places_a_gap_among_repeats(gap, renumber):
    model = folded(*HAIRPIN)
    kept = np.delete(np.arange(30), gap)
    native = model.select(kept)
    if renumber:
        native = numbered(native, range(len(kept)))
    assert list(compare(model, native).model_indices) == list(kept)
    assert list(compare(native, model).native_indices) == list(kept)


def test_numbers_settle_ties_in_a_homopolymer():
    atoms = folded(*HAIRPIN).coordinates
    model = Structure.from_coordinates(RnaSequence(("A" * 30,)), atoms)
    for kept in (np.arange(8, 20), np.r_[2:9, 15:24]):
        assert list(compare(model, model.select(kept)).model_indices) == list(kept)


def test_tm_score_is_by_the_natives_length():
    whole = folded(*HAIRPIN)
    part = whole.select(np.arange(15))
    assert compare(whole, part).tm_score == pytest.approx(1)
    assert compare(part, whole).tm_score == pytest.approx(0.5)
    assert "15 of the native's 30" in compare(part, whole).notes[0]


def test_a_mutation_is_matched_by_its_backbone():
    model = folded(*HAIRPIN)
    mutant = folded(HAIRPIN[0].replace("UUCG", "GACG"), HAIRPIN[1])
    result = compare(model, mutant)
    assert (result.n_residues, result.identity) == (30, pytest.approx(28 / 30))


def test_the_matching_chain_is_found_among_others():
    model = folded(*HAIRPIN)
    result = compare(model, together(tumbled(folded(*DUPLEX), 1), tumbled(model, 2)))
    assert (result.native_chains, result.native_length) == (("C",), 30)
    assert result.tm_score == pytest.approx(1)


def test_strands_of_a_complex_are_taken_from_one_copy():
    duplex = folded(*DUPLEX)
    copies = tumbled(duplex, 1), tumbled(duplex, 2)
    strands = [copy.select(np.arange(k, k + 12)) for k in (0, 12) for copy in copies]
    result = compare(shaken(duplex, 0.1), together(*strands))
    assert result.rmsd < 1.5
    assert set(result.native_chains) in ({"A", "C"}, {"B", "D"})


def test_two_strands_written_as_one_chain():
    duplex = folded(*DUPLEX)
    one = RnaSequence((duplex.sequence.letters,))
    joined = Structure.from_coordinates(one, duplex.coordinates)
    assert compare(duplex, joined).tm_score == pytest.approx(1)
    assert compare(joined, duplex).tm_score == pytest.approx(1)


def test_an_unrelated_rna_and_a_native_with_no_backbone_are_refused():
    model = folded(*HAIRPIN)
    with pytest.raises(InputError, match="resembles"):
        compare(model, replace(model, sequence=RnaSequence(("AU" * 15,))))
    atoms = model.coordinates.copy()
    atoms[:, : len(BACKBONE)] = np.nan
    with pytest.raises(InputError, match="C3'"):
        compare(model, replace(model, coordinates=atoms))


@pytest.mark.parametrize(
    ("slots", "atom"), [([P, C4, 12], "C4'"), ([C1], "C1'"), ([P], "P")]
)
def test_a_coarse_model_is_scored_on_the_atoms_that_it_has(slots, atom):
    native = folded(*HAIRPIN)
    beads = np.full_like(native.coordinates, np.nan)
    beads[:, slots] = tumbled(shaken(native, 0.3)).coordinates[:, slots]
    result = compare(replace(native, coordinates=beads), native)
    assert (result.atom, result.n_residues) == (atom, 30)
    assert result.rmsd == pytest.approx(0.5, abs=0.1)
    assert result.to_dict()["inf"] is result.to_dict()["inf_all"] is None
    assert f"are on {atom}." in result.notes[0]


def test_whatever_is_not_scored_is_named():
    hairpin, duplex = folded(*HAIRPIN), tumbled(folded(*DUPLEX))
    stranger = replace(hairpin, sequence=RnaSequence(("AU" * 15,)))
    model = together(hairpin.select(np.arange(29)), tumbled(stranger))
    result = compare(model, together(hairpin.select(np.arange(1, 30)), duplex))
    assert result.unmatched_model == ("A:1", "B:1-30")
    assert result.unmatched_native == ("A:29", "B:1-12", "C:1-12")
    for words in ("28 of the model's 59", "A:1, B:1-30", "A:29", "leave out B, C"):
        assert words in " ".join(result.notes)


def test_each_kind_of_interaction_has_its_own_inf():
    native = with_hoogsteen_partner()
    atoms = native.coordinates.copy()
    atoms[-1] += 30
    result = compare(replace(native, coordinates=atoms), native)
    assert (result.inf, result.inf_noncanonical) == (1, 0)
    assert result.tallies["inf_noncanonical"] == (0, 0, 1)
    kept, _, stacks = result.tallies["inf_stacking"]
    assert result.inf_stacking == pytest.approx(np.sqrt(kept / stacks))
    count = 12 + 1 + stacks
    assert result.inf_all == pytest.approx(np.sqrt((12 + kept) / count))
    # With the third strand first, the pair's edges are named the other way round.
    turned = together(native.select([24]), native.select(np.arange(12, 24)))
    turned = together(turned, native.select(np.arange(12)))
    assert compare(tumbled(turned), native).tallies["inf_all"] == (count,) * 3


def test_agrees_with_us_align(data):
    folder = data / "rna3d" / "metric_cases"
    with (folder / "expected.tsv").open() as lines:
        cases = list(csv.DictReader(lines, delimiter="\t"))
    assert len(cases) == 14
    for case in cases:
        result = e2efold.compare(folder / case["prediction"], folder / case["native"])
        assert result.n_residues == int(case["aligned"])
        assert result.tm_score == pytest.approx(float(case["tm_score_c3"]), abs=1e-4)
        assert result.rmsd == pytest.approx(float(case["rmsd_c3"]), abs=0.0051)
