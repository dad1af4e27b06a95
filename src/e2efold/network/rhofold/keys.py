"""The one place that knows the names in the authors' checkpoint."""

from collections.abc import Mapping
from typing import TypeAlias

Names: TypeAlias = Mapping[str, "str | tuple[str, ...] | tuple[str, Names]"]
"""Our name for a layer, and theirs: one name; several, whose tensors we stack; or a
name and the table of that layer's parts. `#` is any number, the same on both sides."""

_ATTENTION: Names = {
    "query_key_value": ("linear_q", "linear_k", "linear_v"),
    "gate": "linear_g",
    "output": "linear_o",
}
_TRANSITION: Names = {
    "norm": "layer_norm",
    "expand": "linear_1",
    "contract": "linear_2",
}
_TRIANGLE_MULTIPLICATION: Names = {
    "norm": "layer_norm_in",
    "sides": ("linear_a_p", "linear_b_p"),
    "side_gates": ("linear_a_g", "linear_b_g"),
    "product_norm": "layer_norm_out",
    "gate": "linear_g",
    "output": "linear_z",
}
_TRIANGLE_ATTENTION: Names = {
    "norm": "layer_norm",
    "bias": "linear",
    "attention": ("mha", _ATTENTION),
}
_OUTER_PRODUCT: Names = {
    "norm": "layer_norm",
    "left": "linear_1",
    "right": "linear_2",
    "output": "linear_out",
}
_BLOCK: Names = {
    "row_attention.pair_norm": "msa_att_row.layer_norm_z",
    "row_attention.pair_bias": "msa_att_row.linear_z",
    "row_attention.attention": ("msa_att_row.mha", _ATTENTION),
    "column_attention": ("msa_att_col._msa_att.mha", _ATTENTION),
    "row_transition": ("core.msa_transition", _TRANSITION),
    "outer_product": ("core.outer_product_mean", _OUTER_PRODUCT),
    "pair_steps.outgoing": ("core.tri_mul_out", _TRIANGLE_MULTIPLICATION),
    "pair_steps.incoming": ("core.tri_mul_in", _TRIANGLE_MULTIPLICATION),
    "pair_steps.starting": ("core.tri_att_start", _TRIANGLE_ATTENTION),
    "pair_steps.ending": ("core.tri_att_end", _TRIANGLE_ATTENTION),
    "pair_transition": ("core.pair_transition", _TRANSITION),
}
_TRANSFORMER_LAYER: Names = {
    "attention_norm": "self_attn_layer_norm",
    "query": "self_attn.q_proj",
    "key": "self_attn.k_proj",
    "value": "self_attn.v_proj",
    "output": "self_attn.out_proj",
    "norm": "final_layer_norm",
    "expand": "fc1",
    "contract": "fc2",
}
_EMBEDDING: Names = {
    "language.tokens": "rna_fm.embed_tokens",
    "language.positions": "rna_fm.embed_positions",
    "language.first_norm": "rna_fm.emb_layer_norm_before",
    "language.layers.#": ("rna_fm.layers.#", _TRANSFORMER_LAYER),
    "language.last_norm": "rna_fm.emb_layer_norm_after",
    "tokens": "msa_emb.embed_tokens",
    "positions": "msa_emb.embed_positions",
    "rows": "rna_fm_reduction",
    "pair_tokens": "pair_emb.pair_emb.emb",
    "pair": "pair_emb.pair_emb.projection",
    "frequencies": "pair_emb.pair_emb.pos.div_term",
}
_STRUCTURE: Names = {
    "single_norm": "layer_norm_s",
    "pair_norm": "layer_norm_z",
    "start": "linear_in",
    "attention.query": "ipa.linear_q",
    "attention.key_value": "ipa.linear_kv",
    "attention.query_points": "ipa.linear_q_points",
    "attention.key_value_points": "ipa.linear_kv_points",
    "attention.pair_bias": "ipa.linear_b",
    "attention.point_weights": "ipa.head_weights",
    "attention.output": "ipa.linear_out",
    "attention_norm": "layer_norm_ipa",
    "transition.0": "transition.layers.0.linear_1",
    "transition.2": "transition.layers.0.linear_2",
    "transition.4": "transition.layers.0.linear_3",
    "transition_norm": "transition.layer_norm",
    "move": "bb_update.linear",
    "angles.from_last": "angle_resnet.linear_in",
    "angles.from_first": "angle_resnet.linear_initial",
    "angles.blocks.#": ("angle_resnet.layers.#", {"1": "linear_1", "3": "linear_2"}),
    "angles.output": "angle_resnet.linear_out",
}
_GRAPH_LAYER: Names = {
    "edge_input": "edge_mlp.0",
    "edge_output": "edge_mlp.2",
    "push_input": "coors_mlp.0",
    "push_output": "coors_mlp.2",
    "push_scale": "coors_norm.fn.bias",
    "node_input": "node_mlp.0",
    "node_output": "node_mlp.2",
}
_REFINEMENT: Names = {
    "tokens": "embed_tokens",
    "slots": "embed_positions",
    "stages.#.#": ("refine_layer#.layers.#", _GRAPH_LAYER),
}
_HEAD: Names = {"norm.weight": "norm.a_2", "norm.bias": "norm.b_2", "project": "proj"}
_PERCEPTRON: Names = {"0": "linear1", "2": "linear2"}
_NETWORK: Names = {
    "embedding": ("msa_embedder", _EMBEDDING),
    "recycling.row_norm": "recycle_embnet.layer_norm_m",
    "recycling.pair_norm": "recycle_embnet.layer_norm_z",
    "recycling.distances": "recycle_embnet.linear",
    "trunk.blocks.#": ("e2eformer.blocks.#", _BLOCK),
    "trunk.single": "e2eformer.linear",
    "structure": ("structure_module", _STRUCTURE),
    "refinement": ("structure_module.refinenet", _REFINEMENT),
    "distance_head": (
        "dist_head",
        {**_HEAD, "outputs.#": ("resnet_dist_#", _PERCEPTRON)},
    ),
    "pair_head": ("ss_head", {**_HEAD, "outputs.0": ("ffn", _PERCEPTRON)}),
    "plddt_head": "plddt_head.net_lddt",
}


def release_keys(key: str, names: Names = _NETWORK) -> list[str]:
    """The authors' keys of the tensors that, stacked, make up our tensor `key`."""
    words = key.split(".")
    for ours, theirs in names.items():
        pattern = ours.split(".")
        head, rest = words[: len(pattern)], words[len(pattern) :]
        aligned = list(zip(pattern, head, strict=False))
        if any(wanted not in ("#", word) for wanted, word in aligned):
            continue
        numbers = [word for wanted, word in aligned if wanted == "#"]
        match theirs:
            case (str(layer), Mapping() as parts):
                layer = layer.replace("#", "{}").format(*numbers)
                return [f"{layer}.{k}" for k in release_keys(".".join(rest), parts)]
            case str(layer):
                return [".".join([layer, *rest])]
            case _:
                return [".".join([str(layer), *rest]) for layer in theirs]
    raise KeyError(key)
