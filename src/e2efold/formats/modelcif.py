"""ModelCIF (Vallat et al. 2023): mmCIF with a model's method and confidence."""

from collections.abc import Collection, Sequence
from typing import Any

from e2efold.formats.structure_text import cif_document
from e2efold.molecule.structure import Structure

SOFTWARE = "E2EFold"
CHEMICAL_NAMES = {"A": "ADENOSINE", "C": "CYTIDINE", "G": "GUANOSINE", "U": "URIDINE"}
GUIDES = {
    "pairs": "given base pairs",
    "shape": "SHAPE reactivities",
    "dms": "DMS reactivities",
    "restraints": "distance restraints",
    "kept": "a partial model",
    "map": "a density map",
}
"""Evidence with which a model is neither ab initio nor by homology alone."""

Category = list[dict[str, Any]]


def modelcif_text(
    structure: Structure,
    name: str,
    version: str,
    model: str,
    *,
    templates: Sequence[str] = (),
    evidence: Collection[str] = (),
) -> str:
    """A predicted structure whose B-factors are pLDDT. `model` names the network.

    `templates` names those that it was shown, and `evidence` the options that gave it
    more than the sequence: `msa`, and the keys of `GUIDES`.
    """
    document = cif_document(structure, name)
    block = document.sole_block()
    method = _method(block.name, version, model, *_kind(templates, evidence))
    categories = method | _targets(structure) | _quality(structure)
    for category, rows in categories.items():
        columns = {key: [_ascii(row[key]) for row in rows] for key in rows[0]}
        block.set_mmcif_category(f"_{category}.", columns)
    block.move_item(block.get_index("_atom_site.id"), -1)
    return document.as_string()


def _ascii(value: Any) -> str | None:
    """CIF 1.1 allows nothing else, and a value stays on its line. None is unknown."""
    if value is None:
        return None
    return " ".join(str(value).split()).encode("ascii", "backslashreplace").decode()


def _kind(templates: Sequence[str], evidence: Collection[str]) -> tuple[str, str]:
    """ModelCIF's type of model, and a sentence on what it was made from."""
    guides = [words for option, words in GUIDES.items() if option in evidence]
    sources = ["the sequence", *["an alignment"] * ("msa" in evidence), *guides]
    sources += [f"the template {template}" for template in templates]
    kind = "Other" if guides else "Homology model" if templates else "Ab initio model"
    return kind, f"Predicted from {', '.join(sources)}"


def _method(
    entry: str, version: str, model: str, kind: str, sources: str
) -> dict[str, Category]:
    title = f"{SOFTWARE} prediction of {entry}"
    return {
        "audit_conform": [{"dict_name": "mmcif_ma.dic", "dict_version": "1.4.6"}],
        "struct": [
            {
                "entry_id": entry,
                "title": title,
                "pdbx_structure_determination_methodology": "computational",
            }
        ],
        "software": [
            {
                "pdbx_ordinal": 1,
                "name": SOFTWARE,
                "version": version,
                "type": "program",
                "classification": "model building",
                "description": f"RNA structure prediction with the model {model}",
            }
        ],
        "ma_software_group": [{"ordinal_id": 1, "group_id": 1, "software_id": 1}],
        "ma_protocol_step": [
            {
                "ordinal_id": 1,
                "protocol_id": 1,
                "step_id": 1,
                "method_type": "modeling",
                "details": sources,
                "software_group_id": 1,
            }
        ],
        "ma_data": [
            {"id": 1, "name": "Sequence", "content_type": "target"},
            {"id": 2, "name": "Model", "content_type": "model coordinates"},
        ],
        "ma_model_list": [
            {
                "ordinal_id": 1,
                "model_id": 1,
                "model_group_id": 1,
                "model_name": title,
                "model_group_name": f"{SOFTWARE} {model}",
                "data_id": 2,
                "model_type": kind,
                "model_type_other_details": sources if kind == "Other" else None,
            }
        ],
    }


def _targets(structure: Structure) -> dict[str, Category]:
    chains = list(dict.fromkeys(residue.chain for residue in structure.residue_ids))
    return {
        "chem_comp": [
            {
                "id": base,
                "type": "RNA linking",
                "name": f"{CHEMICAL_NAMES[base]}-5'-MONOPHOSPHATE",
            }
            for base in sorted(set(structure.sequence.letters))
        ],
        # Whether a sequence is designed or from a database, only its user knows.
        "ma_target_entity": [
            {"entity_id": entity, "data_id": 1, "origin": None}
            for entity in range(1, len(chains) + 1)
        ],
        "ma_target_entity_instance": [
            {"asym_id": chain, "entity_id": entity}
            for entity, chain in enumerate(chains, start=1)
        ],
    }


def _quality(structure: Structure) -> dict[str, Category]:
    sequence, plddt = structure.sequence, structure.b_factors
    positions = [k + 1 for chain in sequence.chains for k in range(len(chain))]
    metric = {"name": "pLDDT", "type": "pLDDT", "software_group_id": 1}
    return {
        "ma_qa_metric": [
            {"id": 1, "mode": "global", **metric},
            {"id": 2, "mode": "local", **metric},
        ],
        "ma_qa_metric_global": [
            {
                "ordinal_id": 1,
                "model_id": 1,
                "metric_id": 1,
                "metric_value": f"{plddt.mean():.2f}",
            }
        ],
        "ma_qa_metric_local": [
            {
                "ordinal_id": i + 1,
                "model_id": 1,
                "label_asym_id": residue.chain,
                "label_seq_id": positions[i],
                "label_comp_id": sequence.letters[i],
                "metric_id": 2,
                "metric_value": f"{plddt[i]:.2f}",
            }
            for i, residue in enumerate(structure.residue_ids)
        ],
    }
