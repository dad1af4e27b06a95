"""Showing results: models, colours, base pairs, pictures and reports."""

import atexit
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.results import Result, beside, write_result
from e2efold.formats.text import write_text
from e2efold.jobs.result_folder import safe_name
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.metrics import pair_scores
from e2efold.viewer.card import ALIGNED_ERROR_FILE, Card
from e2efold.viewer.chains import Chains
from e2efold.viewer.colours import SCHEMES
from e2efold.viewer.frames import Frame, NativeFrame
from e2efold.viewer.host import Command, OpenStructure, Rung, Viewer, Watcher
from e2efold.viewer.report import Link, Row

VIEWS = (*SCHEMES, "pairs", "diagram", "pae", "report", "sample")
"""What `e2efold show` takes."""
PAIR_LEGEND = (
    "Green pairs are in the structure, red ones are not, and grey ones were missed."
)


class Display:
    """Puts cards before the user, in the viewer and in the panel."""

    def __init__(self, viewer: Viewer, watchers: list[Watcher]) -> None:
        self.viewer, self.watchers = viewer, watchers
        self._latest: tuple[Card, OpenStructure | None] | None = None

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
            if card.values:
                self._colour(card, model, next(iter(card.values)))
        more = []
        if isinstance(frame, NativeFrame) and not notes:
            grey = frame.chains.structure.grey_command(frame.chains.names)
            more.append(Link("Show", "native in grey", grey))
        more += [
            _link("Sample", str(rank), "sample", model)
            for rank, model in enumerate(models, start=1)
            if len(models) > 1
        ]
        self.report(cards[0], models[0], more)
        return models

    def show_pairs(self, card: Card, chains: Chains | None) -> None:
        """Report predicted pairs, and judge and draw those of an open chain."""
        if chains and chains.structure.is_open:
            card = self._judged(card, chains)
        elif chains:
            note = "The structure was closed during the job, so no pairs are drawn."
            card = replace(card, report=card.report.extended(notes=[note]))
        self.viewer.show_report(card.report, ())
        self._latest = card, chains.structure if chains else None
        self.tell(self.watchers)
        if self.viewer.has_window:
            self._show_in_panel("diagram")

    def report(
        self, card: Card, structure: OpenStructure, more: Sequence[Link] = ()
    ) -> None:
        """Log a model's report, with the next steps as links."""
        self.viewer.show_report(card.report, _links(card, structure, more))
        self._latest = card, structure
        self.tell(self.watchers, more)

    def tell(self, watchers: Sequence[Watcher], more: Sequence[Link] = ()) -> None:
        """Show the latest result in a panel."""
        if self._latest:
            card, structure = self._latest
            structure = structure if structure and structure.is_open else None
            links = _links(card, structure, more) if structure else []
            for watcher in watchers:
                watcher.show_card(card, structure, links)

    def show(self, view: str, structure: OpenStructure | None) -> None:
        """One of `VIEWS`, of a model or of the latest result."""
        if view not in VIEWS:
            raise InputError(f"Cannot show {view!r}; choose {', '.join(VIEWS)}.")
        card, structure = self.card(structure)
        if view in ("diagram", "pae"):
            self._show_picture(view, card, structure)
        elif structure is None or not (card.values or card.result):
            raise InputError("The latest result is not an open model; name one.")
        elif view == "pairs":
            structure.draw_pairs(
                _rungs(card, dict.fromkeys(card.pairs.pairs, "formed"))
            )
        elif view in SCHEMES:
            self._colour(card, structure, view)
        else:
            if view == "sample":
                structure.show_alone()
            self.report(card, structure)

    def card(
        self, structure: OpenStructure | None
    ) -> tuple[Card, OpenStructure | None]:
        """A structure's card or, for none, the latest result."""
        if structure is None:
            if self._latest is None:
                raise InputError("There is no result yet; name a model.")
            card, structure = self._latest
            return card, structure if structure and structure.is_open else None
        if stored := Card.of(structure):
            return stored, structure
        raise InputError(f"{structure.name} was not made or compared by E2EFold.")

    def _colour(self, card: Card, structure: OpenStructure, key: str) -> None:
        if key not in card.values:
            raise InputError(f"{structure.name} has no {SCHEMES[key].label} values.")
        structure.colour(SCHEMES[key], card.by_residue(key))

    def _show_picture(
        self, view: str, card: Card, structure: OpenStructure | None
    ) -> None:
        if view == "pae":
            if card.aligned_error_text is None:
                raise InputError("Only a prediction by compact has an aligned error.")
            file = self._scratch_file(ALIGNED_ERROR_FILE, card.aligned_error_text)
            if structure and self.viewer.plot_aligned_error(structure, file):
                return
        if self.viewer.has_window:
            self._latest = card, structure
            self.tell(self.watchers)
            self._show_in_panel(view)
            return
        if view == "diagram":
            file = self._scratch_file(".svg", card.diagram())
        self.viewer.show_message(f"E2EFold: there is no window, so see {file}")

    def _show_in_panel(self, view: str) -> None:
        self.viewer.show_panel()
        for watcher in self.watchers:
            watcher.show_picture(view)

    def _scratch_file(self, suffix: str, text: str) -> Path:
        file = beside(_free_stem(self._scratch, "e2efold"), suffix)
        write_text(file, text)
        return file

    @cached_property
    def _scratch(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="e2efold-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def _judged(self, card: Card, chains: Chains) -> Card:
        """Only residues that have atoms can tell whether a pair is right."""
        native = chains.read()
        actual = _renumbered(find_base_pairs(native), native, card)
        seen = set(native.residue_ids)
        predicted = [
            pair
            for pair in card.pairs.pairs
            if {card.residue_ids[i] for i in pair} <= seen
        ]
        kinds = dict.fromkeys(actual.pairs, "missed")
        kinds |= {
            pair: "confirmed" if pair in kinds else "absent" for pair in predicted
        }
        chains.structure.draw_pairs(_rungs(card, kinds))
        scores = pair_scores(BasePairs.from_pairs(actual.length, predicted), actual)
        shares = f"precision {scores.precision:.2f}, recall {scores.recall:.2f}"
        rows = [
            ("Native", f"{chains.label}, {len(actual.pairs)} base pairs"),
            ("Scores", f"{shares}, F1 {scores.f1:.2f}"),
        ]
        notes = [PAIR_LEGEND]
        if unseen := len(card.pairs.pairs) - len(predicted):
            notes.append(f"{unseen} pairs involve missing residues and are not scored.")
        return replace(card, report=card.report.extended(rows, notes))


def save_result(folder: Path, name: str, result: Result) -> Path:
    """Write a model and its side files, replacing nothing, and return the model's."""
    stem = _free_stem(folder.expanduser().absolute(), safe_name(name))
    write_result(stem, result)
    return beside(stem, ".cif")


def _free_stem(folder: Path, name: str) -> Path:
    """`name`, `name_2`, ...: the first with which no file of the folder starts."""
    taken = [file.name.lower() for file in folder.glob("*")]
    stems = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return folder / next(
        stem
        for stem in stems
        if not any(t.startswith(f"{stem.lower()}.") for t in taken)
    )


def _renumbered(pairs: BasePairs, native: Structure, card: Card) -> BasePairs:
    """A native's pairs, by the places of its residues in a card's full sequence."""
    places = {residue: place for place, residue in enumerate(card.residue_ids)}
    ends = ([native.residue_ids[i] for i in pair] for pair in pairs.pairs)
    known = ([places[a], places[b]] for a, b in ends if a in places and b in places)
    return BasePairs.from_pairs(len(card.sequence), known)


def _rungs(card: Card, kinds: dict[tuple[int, int], str]) -> list[Rung]:
    ids = card.residue_ids
    return [Rung(ids[i], ids[j], kind) for (i, j), kind in kinds.items()]


def _links(card: Card, structure: OpenStructure, more: Sequence[Link]) -> list[Link]:
    if not (card.values or card.result):
        return []
    links = [_link("Colour by", SCHEMES[k].label, k, structure) for k in card.values]
    links.append(_link("Show", "pairs", "pairs", structure))
    links.append(_link("Show", "2D diagram", "diagram", structure))
    if card.aligned_error_text:
        links.append(_link("Show", "aligned error", "pae", structure))
    links += more
    if card.result:
        save = Command("e2efold save", ("browse", structure.spec()))
        links.append(Link("Save", "model and side files", save))
    return links


def _link(group: str, text: str, view: str, structure: OpenStructure) -> Link:
    return Link(group, text, Command("e2efold show", (view, structure.spec())))
