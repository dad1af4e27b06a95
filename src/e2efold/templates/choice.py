"""Choosing the templates of a prediction, from a library or a named structure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from e2efold.downloads import cache_folder
from e2efold.errors import InputError
from e2efold.formats.structures import STRUCTURE_SUFFIXES, read_structure
from e2efold.formats.text import file_stem, file_suffix
from e2efold.molecule.pairs import UNPAIRED
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.molecule.template import GAP, MAX_TEMPLATES, Template
from e2efold.templates.alignment import Query
from e2efold.templates.library import Library, known_structures
from e2efold.templates.search import CLOSE_IDENTITY, Searcher, sequence_identity

NO_TEMPLATES = "none"
UNNAMED = "the given structure"

# Chosen on the validation set. Below them, a template does as much harm as good.
LEAST_SCORE = 36.0
LEAST_LOOP_SCORE = 8.5
LEAST_CLOSENESS = 0.7


@dataclass(frozen=True, eq=False)
class NamedStructure:
    """A structure that has no file, and what reports are to call it."""

    name: str
    structure: Structure


TemplateSource = str | Path | Structure | NamedStructure


@dataclass(frozen=True)
class TemplateSearch:
    """The templates to use, best first, and what the user should know about them."""

    templates: tuple[Template, ...] = ()
    notes: tuple[str, ...] = ()


def default_library() -> Path:
    """Where the default library is kept, whether or not it is there."""
    return cache_folder() / "templates.safetensors"


def installed_library() -> Path | None:
    """The default library, if the user has made one."""
    return default_library() if default_library().is_file() else None


def find_templates(
    sequence: RnaSequence,
    pair_probabilities: np.ndarray,
    sources: TemplateSource | Sequence[TemplateSource] | None,
    native: Structure | None,
) -> TemplateSearch:
    """Search libraries, structures or their files; by default, the installed library.

    A library's structures that are close to `native` are left out. A structure that
    the user names is always used, as far as the network has room.
    """
    if not isinstance(sources, list | tuple):
        sources = [sources] if sources else []  # type: ignore[list-item]
    if not sources and (library := installed_library()):
        sources = [library]
    query = Query(sequence, pair_probabilities)
    searches = [_search(query, s, native) for s in sources if s != NO_TEMPLATES]
    if len(searches) == 1:
        return searches[0]
    notes = [note for search in searches for note in search.notes]
    leaders = _best_first([t for s in searches for t in s.templates[:1]])
    others = _best_first([t for s in searches for t in s.templates[1:]])
    if unused := [template.name for template in leaders[MAX_TEMPLATES:]]:
        notes.append(
            f"The network takes {MAX_TEMPLATES} templates, so those that match least "
            f"are not used: {', '.join(unused)}."
        )
    chosen = _best_first((leaders + others)[:MAX_TEMPLATES])
    return TemplateSearch(tuple(chosen), tuple(dict.fromkeys(notes)))


def _best_first(templates: list[Template]) -> list[Template]:
    return sorted(templates, key=lambda template: -template.score)


def _search(
    query: Query, source: TemplateSource, native: Structure | None
) -> TemplateSearch:
    if isinstance(source, Structure):
        return _from_structure(query, source, UNNAMED)
    if isinstance(source, NamedStructure):
        found = _from_structure(query, source.structure, source.name).templates
        return TemplateSearch(tuple(replace(t, name=source.name) for t in found))
    path = Path(source).expanduser()
    if file_suffix(path) in STRUCTURE_SUFFIXES:
        return _from_structure(query, read_structure(path), file_stem(path))
    if not path.is_file():
        raise InputError(
            f"{path} is not a template library or a structure file. To make a library "
            "from a folder, run `e2efold templates build`."
        )
    return _from_library(
        query, _searcher(path.resolve(), path.stat().st_mtime_ns), native
    )


def _from_structure(query: Query, structure: Structure, name: str) -> TemplateSearch:
    known = list(known_structures(name, structure, shortest=1))
    found = Searcher(Library.of(known)).search(query, MAX_TEMPLATES)
    if not found:
        raise InputError(f"No part of the template, {name}, aligns with the sequence.")
    return TemplateSearch(tuple(found.values()))


def _from_library(
    query: Query, searcher: Searcher, native: Structure | None
) -> TemplateSearch:
    library, left_out = searcher.library, []

    def allowed(index: int) -> bool:
        sequence = RnaSequence.from_string(library.sequences[index])
        if native is not None and _close(sequence, native.sequence):
            left_out.append(library.names[index])
            return False
        return True

    found = searcher.search(query, MAX_TEMPLATES, allowed=allowed).values()
    notes = []
    if native is not None:
        names = ", ".join(left_out[:3]) + (" and others" if left_out[3:] else "")
        notes.append(
            f"Library templates at least {CLOSE_IDENTITY:.0%} identical to the native "
            f"were left out ({names or 'none came close'})."
        )
    useful = tuple(t for t in found if _is_relative(query.sequence, t))
    return TemplateSearch(useful, tuple(notes))


def _is_relative(sequence: RnaSequence, template: Template) -> bool:
    """Any helix aligns with any other, so kinship has to show in the unpaired bases."""
    query = np.flatnonzero(template.matched != GAP)
    own = template.matched[query]
    same = sequence.codes[query] == template.structure.sequence.codes[own]
    loops = np.where(same, 1.0, -0.75)[template.pairs.partners[own] == UNPAIRED].sum()
    return template.closeness >= LEAST_CLOSENESS or (
        loops >= LEAST_LOOP_SCORE and template.score * len(sequence) >= LEAST_SCORE
    )


def _close(template: RnaSequence, native: RnaSequence) -> bool:
    """As a whole or, since their order may differ, in any chain of some length."""
    chains = [RnaSequence((chain,)) for chain in native.chains if len(chain) >= 20]
    return any(
        sequence_identity(template, part) >= CLOSE_IDENTITY
        for part in {native, *chains}
    )


@lru_cache(maxsize=1)
def _searcher(path: Path, _modified: int) -> Searcher:
    return Searcher(Library.read(path))
