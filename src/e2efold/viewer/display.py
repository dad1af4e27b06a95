"""Showing results: models, colours, base pairs, pictures and reports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.text import write_text
from e2efold.scoring.inspection import Section, inspect
from e2efold.viewer.card import ALIGNED_ERROR_FILE, Card, Picture
from e2efold.viewer.chains import Chains
from e2efold.viewer.colours import SCHEMES
from e2efold.viewer.files import scratch_file
from e2efold.viewer.frames import Frame, MapFrame, NativeFrame
from e2efold.viewer.host import OpenStructure, Viewer, Watcher
from e2efold.viewer.links import finding_links, next_steps, show_link
from e2efold.viewer.opened import own_card, plain_card
from e2efold.viewer.pairs import draw_own, judged
from e2efold.viewer.report import Link, Row

DIAGRAMS = ("diagram", "symbols", "differences")
VIEWS = (*SCHEMES, "pairs", *DIAGRAMS, "pae", "report", "sample")
"""What `e2efold show` takes."""


class Display:
    """Puts cards before the user, in the viewer and in the panel."""

    def __init__(self, viewer: Viewer, watchers: list[Watcher]) -> None:
        self.viewer, self.watchers = viewer, watchers
        self._latest: tuple[Card, OpenStructure | None] | None = None
        self._more: Sequence[Link] = ()

    def open_models(
        self, name: str, cards: Sequence[Card], frame: Frame | None, rows: list[Row]
    ) -> Sequence[OpenStructure]:
        """Open a job's models where its native or map is now, and report the best."""
        motion, notes = np.eye(4), []
        if frame and (now := frame.to_scene()) is not None:
            motion = now
        elif frame:
            notes.append(
                f"{frame.label} was closed during the job; the model is still the one "
                "made for it."
            )
        texts = [card.result.files[".cif"] for card in cards if card.result]
        models = self.viewer.open_models(name, texts, motion)
        if frame is None:
            models[0].focus()
        cards = [replace(c, report=c.report.extended(rows, notes)) for c in cards]
        for card, model in zip(cards, models, strict=True):
            card.attach(model)
            self._decorate(card, model)
        if (made := cards[0].result) and made.command == "rebuild":
            new = list(cards[0].by_residue("plddt"))
            self.viewer.run(*models[0].select_commands([new], centre=False))
        if isinstance(frame, NativeFrame) and not notes:
            frame.chains.structure.grey(frame.chains.names)
        elif isinstance(frame, MapFrame) and not notes:
            frame.map.make_see_through()
        more = [
            show_link("Sample", str(rank), "sample", model)
            for rank, model in enumerate(models, start=1)
            if len(models) > 1
        ]
        self.report(cards[0], models[0], more)
        return models

    def show_pairs(self, card: Card, chains: Chains | None) -> None:
        """Report predicted pairs, and judge and draw those of an open chain."""
        if chains and chains.structure.is_open:
            card = judged(card, chains)
        elif chains:
            note = "The structure was closed during the job, so no pairs are drawn."
            card = replace(card, report=card.report.extended(notes=[note]))
        self.viewer.show_report(card.report, ())
        self._tell_of(card, chains.structure if chains else None)
        if self.viewer.has_window:
            self._show_in_panel(card.diagram())

    def show_findings(
        self,
        structure: OpenStructure,
        card: Card,
        sections: Sequence[Section],
        picture: Picture | None,
    ) -> None:
        """Report an inspection. A model's own card only gains its values."""
        if not structure.is_open:
            self.viewer.show_report(card.report, ())
            return
        if card.values:
            earlier = own_card(structure)
            (earlier.with_values_of(card) if earlier else card).attach(structure)
        self.report(card, structure, finding_links(card, structure, sections))
        if picture and self.viewer.has_window:
            self._show_in_panel(picture)

    def report(
        self, card: Card, structure: OpenStructure, more: Sequence[Link] = ()
    ) -> None:
        """Log a model's report, with the next steps as links."""
        self.viewer.show_report(card.report, next_steps(card, structure, more))
        self._tell_of(card, structure, more)

    def tell(self, watchers: Sequence[Watcher]) -> None:
        """Show the latest result in a panel."""
        if self._latest:
            card, structure = self.card(None)
            is_own = structure and card.probabilities is None
            links = (
                next_steps(card, structure, self._more) if structure and is_own else []
            )
            for watcher in watchers:
                watcher.show_card(card, structure, links)

    def show(self, view: str, structure: OpenStructure | None, save: str = "") -> None:
        """One of `VIEWS`, of a model or of the latest result."""
        if view not in VIEWS:
            raise InputError(f"Cannot show {view!r}; choose {', '.join(VIEWS)}.")
        if save and (view not in DIAGRAMS or not save.lower().endswith(".svg")):
            raise InputError(f"Only {', '.join(DIAGRAMS)} are saved, as X.svg.")
        adopted = structure is not None and structure.stored() is None
        card, structure = self.card(structure)
        if view in DIAGRAMS:
            self._show_diagram(_diagram(view, card, structure), card, structure, save)
        elif view == "pae":
            self._show_aligned_error(card, structure)
        elif structure is None or card.probabilities is not None:
            raise InputError("The latest result is not an open model; name one.")
        elif view == "pairs":
            draw_own(card, structure)
        elif view in SCHEMES:
            self._colour(card, structure, view)
        else:
            if view == "sample":
                structure.show_alone()
            if adopted:
                self._decorate(card, structure)
            self.report(card, structure)

    def card(
        self, structure: OpenStructure | None
    ) -> tuple[Card, OpenStructure | None]:
        """A structure's card or, for none, the latest result or the only open RNA."""
        if structure is None and self._latest:
            card, structure = self._latest
            return card, structure if structure and structure.is_open else None
        if structure is None:
            rnas = [one for one in self.viewer.structures() if one.nucleic_chains()]
            if len(rnas) != 1:
                raise InputError("There is no result yet; name a model.")
            (structure,) = rnas
        return own_card(structure) or plain_card(structure), structure

    def _tell_of(
        self, card: Card, structure: OpenStructure | None, more: Sequence[Link] = ()
    ) -> None:
        self._latest, self._more = (card, structure), more
        self.tell(self.watchers)

    def _decorate(self, card: Card, structure: OpenStructure) -> None:
        """Colour a model that we made by confidence, and draw what it does not meet."""
        if card.values:
            self._colour(card, structure, next(iter(card.values)))
        if ends := card.unmet:
            structure.draw_unmet(ends)

    def _colour(self, card: Card, structure: OpenStructure, key: str) -> None:
        if key not in card.values:
            hint = (
                ""
                if card.result
                else " E2EFold did not make it, or its file was edited or moved."
            )
            raise InputError(
                f"{structure.name} has no {SCHEMES[key].label} values.{hint}"
            )
        structure.colour(SCHEMES[key], card.by_residue(key))

    def _show_diagram(
        self, picture: Picture, card: Card, structure: OpenStructure | None, save: str
    ) -> None:
        if save:
            write_text(save, picture.svg)
            self.viewer.show_message(f"E2EFold: saved {save}")
        elif self.viewer.has_window:
            self._bring_up(card, structure, picture)
        else:
            self._point_to(scratch_file(".svg", picture.svg))

    def _show_aligned_error(self, card: Card, structure: OpenStructure | None) -> None:
        if card.aligned_error_text is None:
            raise InputError("Only a prediction by compact has an aligned error.")
        file = scratch_file(ALIGNED_ERROR_FILE, card.aligned_error_text)
        if structure and self.viewer.plot_aligned_error(structure, file):
            return
        if self.viewer.has_window:
            self._bring_up(card, structure, None)
        else:
            self._point_to(file)

    def _point_to(self, file: Path) -> None:
        self.viewer.show_message(f"E2EFold: there is no window, so see {file}")

    def _bring_up(
        self, card: Card, structure: OpenStructure | None, picture: Picture | None
    ) -> None:
        """A diagram leaves the structure's report, such as an inspection, in place."""
        if not (picture and self._latest and self._latest[1] == structure):
            self._tell_of(card, structure)
        self._show_in_panel(picture)

    def _show_in_panel(self, picture: Picture | None) -> None:
        self.viewer.show_panel()
        for watcher in self.watchers:
            watcher.show_picture(picture)


def _diagram(view: str, card: Card, structure: OpenStructure | None) -> Picture:
    if view == "diagram":
        return card.diagram()
    if view == "differences":
        if card.differences is None:
            raise InputError("Compare the model with a native first.")
        return card.differences
    if structure is None:
        raise InputError("The latest result is not an open model; name one.")
    found = inspect(Chains(structure).read())
    svg = found.diagram(symbols=True)
    return Picture.of(svg, found.structure, found.secondary_structure)
