"""The same atoms are matched in full, however a file names, orders and numbers them."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, shaken, tumbled
from motifs import together

from e2efold.molecule.nucleotides import BACKBONE
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.scoring.compare import compare
from e2efold.scoring.matching import match_residues


def assembly(random):
    """Up to three duplexes of equal strands and two hairpins, all over the place."""
    kinds = [DUPLEX] * random.integers(1, 4) + [HAIRPIN] * random.integers(3)
    parts = [shaken(folded(*kind), 0.02, k) for k, kind in enumerate(kinds)]
    return together(*(tumbled(part, random.integers(999)) for part in parts))


def rewritten(structure, random, mutations=0):
    """Shuffle, merge, rename, renumber and mutate. Also gives each residue's source."""
    chain_index = structure.sequence.chain_index
    strands = [np.flatnonzero(chain_index == k) for k in range(chain_index[-1] + 1)]
    strands = [strands[k] for k in random.permutation(len(strands))]
    order = np.concatenate(strands)
    ends = np.cumsum([len(strand) for strand in strands])[:-1]
    cuts = ends[random.random(len(ends)) < random.choice([0, 0.5, 1])]

    letters = np.array(list(structure.sequence.letters))[order]
    atoms = structure.coordinates[order]
    for k in random.choice(len(order), mutations, replace=False):
        letters[k] = random.choice([base for base in "ACGU" if base != letters[k]])
        atoms[k, len(BACKBONE) :] = np.nan
    chains = tuple(map("".join, np.split(letters, cuts)))
    ids = []
    for name, chain in zip(random.permutation(list("ABCDEFGH")), chains, strict=False):
        steps = random.choice([1, 1, 1, 1, 0, 5][: random.choice([1, 6])], len(chain))
        numbers = steps.cumsum() + random.integers(-20, 200)
        for k, number in enumerate(numbers.tolist()):
            repeats = int((numbers[:k] == number).sum())
            ids.append(ResidueId(str(name), number, ["", *"ABCDEFGH"][repeats]))
    copy = Structure(RnaSequence(chains), atoms, tuple(ids), np.zeros(len(order)))
    copy = tumbled(copy, random.integers(999))
    return replace(copy, coordinates=copy.coordinates.round(3)), order


@pytest.mark.parametrize("seed", range(40))
def test_the_same_atoms_score_zero(seed):
    random = np.random.default_rng(seed)
    whole = assembly(random)
    whole = whole.select(random.random(len(whole)) > random.choice([0, 0.1]))
    model, ours = rewritten(whole, random, mutations=random.integers(4))
    native, theirs = rewritten(whole, random)
    result = compare(model, native)
    assert list(ours[result.model_indices]) == list(theirs[result.native_indices])
    assert result.n_residues == len(whole)
    assert result.rmsd_all_atom < 0.005
    assert result.tm_score > 0.999
    assert result.unmatched_model == result.unmatched_native == ()


@pytest.mark.parametrize("seed", range(40))
def test_a_close_model_is_matched_in_full(seed):
    """No two atoms coincide, so sequences and the search among copies must do it."""
    random = np.random.default_rng(seed)
    whole = assembly(random)
    drift = random.normal(0, 0.15, (len(whole), 1, 3))
    close = replace(whole, coordinates=whole.coordinates + drift)
    model, ours = rewritten(close, random, mutations=random.integers(3))
    native, theirs = rewritten(whole, random)
    i, j, _ = match_residues(model, native)
    assert len(i) == len(whole)
    assert compare(model, native).rmsd < 0.6 or list(ours[i]) == list(theirs[j])


@pytest.mark.parametrize("deviation", [0, 0.1])
def test_what_one_lacks_is_not_matched_with_what_the_other_lacks(deviation):
    whole = folded(*HAIRPIN)  # residues 1-3 and 4-6 read GCA and GCC
    model = shaken(whole, deviation).select(np.r_[:1, 4:30])
    result = compare(model, whole.select(np.r_[:4, 7:30]))
    assert (result.unmatched_model, result.unmatched_native) == (("A:5-7",), ("A:2-4",))


def test_an_insertion_code_holds_the_register():
    whole = folded(*HAIRPIN)
    numbers = [(n, "") for n in range(1, 19)] + [(18, "A")]
    numbers += [(n, "") for n in range(19, 30)]
    model = replace(whole, residue_ids=tuple(ResidueId("T", *n) for n in numbers))
    kept = np.r_[:10, 17, 19:30]
    atoms = shaken(whole, 0.1).coordinates[np.r_[:10, 18:30]]  # 18 is bonded to 19
    native = replace(model.select(kept), coordinates=atoms)
    assert list(compare(model, native).model_indices) == list(kept)


def test_a_strand_that_has_left_still_counts():
    duplex = replace(
        folded(*DUPLEX), sequence=RnaSequence(("GGCAUCGAUGCC", "AACGUCGGUAUU"))
    )
    atoms = np.concatenate([duplex.coordinates[12:] + 40, duplex.coordinates[:12]])
    one = RnaSequence(("".join(duplex.sequence.chains[::-1]),))
    result = compare(Structure.from_coordinates(one, atoms), duplex)
    assert result.n_residues == 24
    assert result.rmsd > 20


def test_a_sequence_threaded_out_of_register_is_an_error():
    """Though most atoms lie just where the native has those of a neighbour."""
    hairpin = folded(*HAIRPIN)
    native = replace(hairpin, sequence=RnaSequence(("A" * 12 + "GC" + "A" * 16,)))
    atoms = np.roll(hairpin.coordinates, -1, axis=0)
    result = compare(replace(native, coordinates=atoms), native)
    assert list(result.model_indices) == list(result.native_indices) == list(range(30))
    assert result.rmsd > 2


def test_one_chain_is_never_patched_together_from_two_copies():
    whole = folded(*HAIRPIN)
    copies = whole.select(np.r_[:12, 18:30]), whole.select(np.r_[:5, 10:20, 24:30])
    native = together(*(tumbled(copy, k) for k, copy in enumerate(copies)))
    result = compare(shaken(whole, 0.1), native)
    assert (result.native_chains, result.n_residues) == (("A",), 24)
