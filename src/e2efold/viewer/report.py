"""What a viewer's log says about a result. Everything in a report is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from math import isnan
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import quote

from e2efold.molecule.pairs import BasePairs
from e2efold.viewer.host import Command

if TYPE_CHECKING:
    from e2efold.prediction.result import Prediction, Sample
    from e2efold.scoring.compare import Comparison

Row = tuple[str, str]
CONFIDENCE_WORDS = (
    (90, "very high"),
    (70, "locally confident"),
    (50, "low"),
    (0, "very low"),
)
"""pLDDT speaks of each residue's surroundings, not of how helices are arranged."""
LINK_SCHEME = "cxcmd:"
GREY = "#777777"
"""Legible on both light and dark logs."""


class Link(NamedTuple):
    """A next step, such as `Colour by` `pLDDT`, and its command."""

    group: str
    text: str
    command: Command | str
    """One of ours, or one of the viewer's own."""


@dataclass(frozen=True)
class Report:
    """A title, labelled results, lines that must align, and caveats."""

    title: str
    rows: Sequence[Row] = ()
    aligned: Sequence[str] = ()
    notes: Sequence[str] = ()

    def extended(self, rows: Sequence[Row] = (), notes: Sequence[str] = ()) -> Self:
        """With more rows at the end, and more notes at the start."""
        return replace(self, rows=[*self.rows, *rows], notes=[*notes, *self.notes])

    def html(self, links: Sequence[Link], spell: Callable[[Command], str]) -> str:
        """For ChimeraX's log and the panel."""

        def typed(command: Command | str) -> str:
            return spell(command) if isinstance(command, Command) else command

        rows = [(label, escape(text)) for label, text in self.rows]
        for group, members in groupby(links, lambda link: link.group):
            anchors = (
                f'<a href="{LINK_SCHEME}{quote(typed(command))}">{escape(text)}</a>'
                for _, text, command in members
            )
            rows.append((group, " &middot; ".join(anchors)))
        cells = "".join(
            f'<tr><td valign="top" style="color:{GREY}; padding-right:10px; '
            f'white-space:nowrap">{escape(label)}</td><td>{content}</td></tr>\n'
            for label, content in rows
        )
        block = '<{0} style="margin:3px 0; {1}">{2}</{0}>\n'.format
        parts = [block("p", "font-weight:bold", escape(self.title))]
        parts.append(f'<table cellspacing="0" cellpadding="1">\n{cells}</table>\n')
        if self.aligned:
            lines = escape("\n".join(self.aligned))
            parts.append(block("pre", "overflow-x:auto", lines))
        if self.notes:
            parts.append(block("p", f"color:{GREY}", escape(" ".join(self.notes))))
        return "".join(parts)

    def text(self) -> str:
        """For a console."""
        width = max((len(label) for label, _ in self.rows), default=0)
        rows = (f"{label:{width}}  {text}" for label, text in self.rows)
        return "\n  ".join([self.title, *rows, *self.aligned, *self.notes])


def prediction_rows(prediction: "Prediction", sample: "Sample") -> list[Row]:
    """The model in use and its confidence."""
    made, plddt = prediction.provenance, sample.mean_plddt
    word = next(word for least, word in CONFIDENCE_WORDS if round(plddt) >= least)
    if sample.map_fit:
        word = "before the map; see Supported"
    return [
        ("Model", f"{made.model}, on {made.device}, seed {made.seed}"),
        ("pLDDT", f"{plddt:.0f} on average ({word})"),
    ]


def comparison_rows(scores: "Comparison", native: str, in_place: bool) -> list[Row]:
    """How close a model is to a native."""
    if scores.identity < 1:
        native += f", {scores.identity:.0%} identical"
    rmsd = (
        f"{scores.rmsd:.2f} Å over all {scores.n_residues} matched {scores.atom} atoms"
    )
    if in_place:
        rmsd += f"; {scores.rmsd_in_place:.2f} Å where it lies"
    others = f"TM-score {scores.tm_score:.3f}, lDDT {scores.lddt:.3f}"
    inf = "n/a" if isnan(scores.inf) else f"{scores.inf:.2f}"
    return [
        ("Native", native),
        ("RMSD", rmsd),
        ("Scores", f"{others}, INF {inf}"),
    ]


def title(program: str, name: str, pairs: BasePairs) -> str:
    """The first line of a report."""
    return f"{program}: {name}, {pairs.length} nt, {len(pairs.pairs)} base pairs"
