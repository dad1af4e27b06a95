"""A made-up crystal structure that has one of everything besides its RNA."""

import gemmi
import numpy as np
from made_up import HAIRPIN, folded

from e2efold.formats.structure_text import pdb_text
from e2efold.formats.structures import parse_atoms

METHYLATED, TWO_WAYS = 3, 24
"""The numbers of a 2'-O-methylcytidine and of a residue with alternate locations."""


def residue(name, number, atoms, het="H"):
    made = gemmi.Residue()
    made.name, made.seqid, made.het_flag = name, gemmi.SeqId(number, " "), het
    for atom_name, (element, point) in atoms.items():
        atom = gemmi.Atom()
        atom.name, atom.element = atom_name, gemmi.Element(element)
        atom.pos, atom.occ, atom.b_iso = gemmi.Position(*point), 1.0, 33.0
        made.add_atom(atom)
    return made


def crystal(missing=(), suffix=".cif"):
    """The hairpin as chain A, less some residues; a peptide, an ion and a water."""
    hairpin = folded(*HAIRPIN)
    atoms, _ = parse_atoms(pdb_text(hairpin), "The hairpin")
    atoms.cell, atoms.spacegroup_hm = (
        gemmi.UnitCell(80, 90, 100, 90, 90, 90),
        "P 21 21 21",
    )
    chain = atoms[0]["A"]
    for k, site in enumerate(atoms[0].all()):
        site.atom.b_iso = 20 + k % 37

    own = chain[METHYLATED - 1]
    own.name, own.het_flag = "OMC", "H"
    oxygen, carbon = (np.array(own[name][0].pos.tolist()) for name in ("O2'", "C2'"))
    own.add_atom(residue("", 0, {"CM2": ("C", 2 * oxygen - carbon)})[0])
    listed = list(hairpin.sequence.letters)
    listed[METHYLATED - 1] = "OMC"
    atoms.entities[0].full_sequence = listed

    own = chain[TWO_WAYS - 1]
    own["OP1"][0].altloc, own["OP1"][0].occ = "A", 0.6
    other = own["OP1"][0].clone()
    other.altloc, other.occ, other.pos = "B", 0.4, other.pos + gemmi.Position(0.3, 0, 0)
    own.add_atom(other, 2)
    for number in sorted(missing, reverse=True):
        del chain[number - 1]

    aside = np.nanmax(hairpin.coordinates, axis=(0, 1)) + 4
    chain.add_residue(residue("MG", 31, {"MG": ("Mg", aside + np.array([0, 6, 0]))}))
    chain.add_residue(residue("HOH", 32, {"O": ("O", aside + np.array([0, 8, 0]))}))
    peptide = gemmi.Chain("P")
    for k in range(4):
        points = aside + np.outer(3.8 * k + np.array([0, 1.4, 2.6]), [1, 0, 0])
        backbone = {n: (n[0], p) for n, p in zip(("N", "CA", "C"), points, strict=True)}
        peptide.add_residue(residue("GLY", k + 1, backbone, "A"))
    atoms[0].add_chain(peptide)
    atoms.setup_entities()
    text = atoms.make_pdb_string()
    if suffix == ".pdb":
        return text
    atoms, _ = parse_atoms(text, "The crystal")
    atoms.assign_label_seq_id()
    return atoms.make_mmcif_document().as_string()


def records(text):
    """For each residue, all that a file says of its atoms, read by gemmi alone."""
    form = gemmi.CoorFormat.Mmcif if "_atom_site." in text else gemmi.CoorFormat.Pdb
    return {
        (chain.name, own.seqid.num, own.seqid.icode.strip()): [
            (
                own.name,
                a.name,
                a.altloc,
                *np.round([*a.pos.tolist(), a.b_iso, a.occ], 3),
            )
            for a in own
        ]
        for chain in gemmi.read_structure_string(text, format=form)[0]
        for own in chain
    }


def changed(before, after):
    """The residues that two files do not have alike."""
    before, after = records(before), records(after)
    return {key for key in before | after if before.get(key) != after.get(key)}
