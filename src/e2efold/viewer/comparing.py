"""Scoring an open model against an open native."""

from e2efold.errors import InputError
from e2efold.prediction.report import comparison_rows
from e2efold.prediction.result import made_by_compact
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.compare import Comparison, compare
from e2efold.viewer.card import Card
from e2efold.viewer.chains import Chains
from e2efold.viewer.host import rigid_motion
from e2efold.viewer.opened import own_card
from e2efold.viewer.report import Report


def compared(model: Chains, native: Chains, move: bool) -> tuple[Comparison, Card]:
    """The scores, and the model's card with them. `move` lays it on the native."""
    if move and model.structure == native.structure:
        raise InputError(
            "The model and the native are parts of one structure, which cannot "
            "move; set `move` to false."
        )
    ours = model.read()
    scores = compare(ours, native.read())
    if move:
        model.structure.move(rigid_motion(scores.rotation, scores.translation))
    rows = comparison_rows(scores.to_dict(), native.label, in_place=not move)
    title = f"E2EFold: {model.label} compared, {len(ours)} nt"
    earlier, notes = own_card(model.structure), scores.notes
    made = earlier.result.scores if earlier and earlier.result else {}
    if made.get("model") == "compact" or made_by_compact(model.structure.file):
        notes += native.training_notes
    card = Card(
        Report(title, rows, notes=notes),
        ours.sequence,
        ours.residue_ids,
        find_base_pairs(ours),
    ).with_comparison(scores, f"{model.label} against {native.label}")
    return scores, card.merged_into(earlier)
