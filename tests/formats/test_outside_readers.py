"""Our files in the programs that users hand them to."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import gemmi
import pytest
from made_up import DUPLEX, folded, tumbled
from motifs import pair_of, together, with_hoogsteen_partner

from e2efold.cryoem.handover import restraint_files
from e2efold.formats.modelcif import modelcif_text
from e2efold.formats.structures import cif_text
from e2efold.molecule.structure import ResidueId
from e2efold.scoring.base_pairs import find_base_pairs

PHENIX = """
import json, sys
import iotbx.pdb, iotbx.phil
from mmtbx.monomer_library.pdb_interpretation import grand_master_phil_str
from mmtbx.secondary_structure import nucleic_acids

model, restraints = json.load(sys.stdin)
hierarchy = iotbx.pdb.input(source_info=None, lines=model).construct_hierarchy()
hierarchy.reset_atom_i_seqs()
master = iotbx.phil.parse(grand_master_phil_str, process_includes=True)
parsed = iotbx.phil.parse(restraints)
given, unused = master.fetch(parsed, track_unused_definitions=True)
assert not unused, unused
ours = given.extract().pdb_interpretation.secondary_structure.nucleic_acid
own = iotbx.phil.parse(nucleic_acids.dna_rna_params_str).fetch(
    iotbx.phil.parse(nucleic_acids.get_phil_stacking_pairs(hierarchy))
).extract()
select, atoms = hierarchy.atom_selection_cache().iselection, hierarchy.atoms()

def firsts(pair):
    return [atoms[select(base)[0]] for base in (pair.base1, pair.base2)]

def bonds(pair):
    found, _ = nucleic_acids.get_bp_hbond_proxies(*firsts(pair), pair, 3.4, 1)
    return [pair.saenger_class, len(found)]

def stacks(scope):
    return [sorted(atom.i_seq for atom in firsts(pair)) for pair in scope.stacking_pair]

print(json.dumps([list(map(bonds, ours.base_pair)), stacks(ours), stacks(own)]))
"""


@pytest.mark.parametrize("write", [cif_text, lambda s: modelcif_text(s, "x", "1", "m")])
def test_rnapolis_reads_our_mmcif(tmp_path, write):
    parser = pytest.importorskip("rnapolis.parser")
    from rnapolis.annotator import extract_base_interactions

    structure = with_hoogsteen_partner()
    (tmp_path / "a.cif").write_text(write(structure))
    with (tmp_path / "a.cif").open() as file:
        read = parser.read_3d_structure(file)
    letters = "".join(residue.one_letter_name for residue in read.residues)
    assert letters == structure.sequence.letters
    families = [pair.lw.value for pair in extract_base_interactions(read).base_pairs]
    assert (families.count("cWW"), families.count("cHW")) == (12, 1)


@pytest.mark.parametrize(
    ("sources", "kind", "words"),
    [
        ({}, "Ab initio model", "from the sequence"),
        ({"evidence": ["msa", "native"]}, "Ab initio model", "sequence, an alignment"),
        ({"templates": ["1ABC_A"]}, "Homology model", "the template 1ABC_A"),
        ({"evidence": {"map": "a.mrc"}}, "Other", "a density map"),
    ],
)
def test_modelcif_tells_what_made_the_model(sources, kind, words):
    text = modelcif_text(folded(*DUPLEX), "x", "1", "m", **sources)
    category = gemmi.cif.read_string(text).sole_block().get_mmcif_category
    assert category("_ma_model_list.")["model_type"] == [kind]
    assert category("_ma_protocol_step.")["details"][0].endswith(words)
    assert "designed" not in text


@pytest.mark.skipif(not find_spec("mmtbx"), reason="cctbx-base is not installed")
@pytest.mark.parametrize("first", [-5, 9995])
def test_phenix_gets_every_pair_and_no_less_stacking_than_its_own(first):
    others = [
        pair_of("G", "A", "N2-N7 N3-N6"),
        pair_of("G", "G", "N1-O6 N2-N7"),
        pair_of("U", "U", "N3-O2 O4-N3"),
        pair_of("A", "C", "N7-N4 N6-N3"),
        pair_of("A", "A", "N1-C2 N6-N3"),  # in no class, so Phenix takes the nearest
    ]
    others = [tumbled(pair, seed) for seed, pair in enumerate(others)]
    model = together(with_hoogsteen_partner(), *others)
    ids = [ResidueId(r.chain, r.number + first) for r in model.residue_ids]
    ids[4] = ids[3]._replace(insertion="A")
    model = replace(model, residue_ids=tuple(ids))
    restraints = restraint_files(model, find_base_pairs(model))[".phenix.eff"]
    # In a process of its own, as cctbx crashes beside some other compiled libraries.
    run = subprocess.run(
        [sys.executable, "-c", PHENIX],
        input=json.dumps([cif_text(model), restraints]),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    pairs, stacks, own = json.loads(run.stdout)
    assert sorted(pairs[:12]) == [[19, 3]] * 8 + [[20, 2]] * 4
    assert pairs[12:17] == [[23, 2], [11, 2], [6, 2], [16, 0], [25, 2]]
    assert (len(pairs), restraints.count("saenger_class")) == (18, 17)
    assert len(own) > 10
    assert all(stack in stacks for stack in own)
