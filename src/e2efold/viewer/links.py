"""The links under a report."""

from collections.abc import Sequence

from e2efold.scoring.inspection import Section
from e2efold.viewer.card import Card
from e2efold.viewer.colours import SCHEMES
from e2efold.viewer.host import Command, OpenStructure
from e2efold.viewer.report import Link

MOST_LINKS = 100
"""In one row. A ribosome has thousands of clashes, which a saved JSON lists in full."""


def next_steps(
    card: Card, structure: OpenStructure, more: Sequence[Link]
) -> list[Link]:
    """What can be shown of a structure, and `more`."""
    views = {"pairs": "pairs", "diagram": "2D diagram", "symbols": "all pairs in 2D"}
    if card.differences:
        views["differences"] = "pairs against the native"
    if card.aligned_error_text:
        views["pae"] = "aligned error"
    links = [
        show_link("Colour by", SCHEMES[k].label, k, structure) for k in card.values
    ]
    links += [show_link("Show", text, view, structure) for view, text in views.items()]
    links += more
    if card.result:
        inspect = Command("e2efold inspect", (structure.spec(),))
        save = Command("e2efold save", ("browse", structure.spec()))
        links.append(Link("Check", "pairs and faults", inspect))
        links.append(Link("Save", "model and side files", save))
    return links


def show_link(group: str, text: str, view: str, structure: OpenStructure) -> Link:
    """To `e2efold show`."""
    return Link(group, text, Command("e2efold show", (view, structure.spec())))


def finding_links(
    card: Card, structure: OpenStructure, sections: Sequence[Section]
) -> list[Link]:
    """Each selects and centres its residues, and continues its section's row."""
    items = [(one.label, item) for one in sections for item in one.items[:MOST_LINKS]]
    groups = [[card.residue_ids[i] for i in item.residues] for _, item in items]
    commands = structure.select_commands(groups, centre=True)
    return [
        Link(label, item.text, command)
        for (label, item), command in zip(items, commands, strict=True)
    ]
