"""Build a query's alignment from a local copy of Rfam, and other local sequences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, zip_longest
from pathlib import Path

import numpy as np

from e2efold.alignments.infernal import FamilyHit, Infernal, infernal_session
from e2efold.errors import InputError
from e2efold.formats.alignments import GAP, Row, in_columns_of, parse_rows, residues_of
from e2efold.formats.text import open_text
from e2efold.molecule.sequence import RnaSequence

CANDIDATES = 10_000
"""How many sequences are read from each source."""
WORD = 6
"""Before they are aligned, sequences are compared by shared words of this length."""
MIN_COVERAGE = 0.5
REDUNDANT_IDENTITY = 0.9


@dataclass(frozen=True)
class Homologs:
    """Relatives of a query, aligned to it."""

    rows: tuple[Row, ...]
    """In the query's columns, most useful first. The query is not among them."""
    families: tuple[FamilyHit, ...]


def find_homologs(
    sequence: RnaSequence,
    database: Path,
    sequences: Path | None = None,
    *,
    depth: int = 500,
    threads: int | None = None,
) -> Homologs:
    """Find the query's families, and align at most `depth - 1` of their members to it.

    `database` is a folder with `Rfam.cm`, `Rfam.seed` and optionally families' FASTA
    files. `sequences` is a FASTA file to search for more members, or for relatives
    of the query alone if it belongs to no family.
    """
    if len(sequence.chains) > 1:
        raise InputError("An alignment is built for one chain at a time.")
    if sequences is not None and not sequences.is_file():
        raise InputError(f"The sequence database {sequences} is not a file.")
    letters = sequence.letters
    with infernal_session(threads) as infernal:
        models = infernal.admit(_find_models(database), "Rfam.cm")
        families = _without_overlaps(infernal.find_families(letters, models))
        if not families and sequences is None:
            raise InputError(
                f"No family in {database} matches the sequence. Give a sequence "
                "database with --sequences to look for its relatives there."
            )
        if sequences is not None:
            sequences = infernal.admit(sequences, "database.fasta")
        groups = []
        for hit in families:
            model = infernal.fetch_model(models, hit.name)
            members = _members(database, hit) + _search(infernal, model, sequences)
            rows = _align(
                infernal, model, letters[hit.start : hit.stop], members, depth
            )
            left, right = GAP * hit.start, GAP * (len(letters) - hit.stop)
            groups.append([Row(name, left + text + right) for name, text in rows])
        if not families:
            model = infernal.build_model(letters)
            members = _search(infernal, model, sequences)
            groups.append(_align(infernal, model, letters, members, depth))
    in_turns = filter(None, chain.from_iterable(zip_longest(*groups)))
    return Homologs(tuple(islice(in_turns, depth - 1)), tuple(families))


def shortlist(query: str, sequences: Iterable[str], count: int) -> list[str]:
    """Half of `count` are those most like the query, and half span all the others.

    Aligning is the slow step, and a large family has far more members than are needed.
    """
    words = _words(query)
    ordered = sorted(sequences, key=lambda other: -len(words & _words(other)))
    closest, others = ordered[: count // 2], ordered[count // 2 :]
    wanted = min(count - len(closest), len(others))
    return closest + [others[n * len(others) // wanted] for n in range(wanted)]


def rank(query: str, rows: Iterable[Row]) -> list[Row]:
    """Order aligned rows so that the first hundred or so say the most.

    The closest to the query come first, but a row that nearly repeats an earlier
    one goes to the end. Exact repeats and short fragments are dropped.
    """
    unique: dict[str, Row] = {}
    for row in rows:
        if row.text != query and row.text.count(GAP) <= (1 - MIN_COVERAGE) * len(query):
            unique.setdefault(row.text, row)
    candidates = list(unique.values())
    codes = np.frombuffer("".join([query, *unique]).encode(), np.uint8)
    target, codes = codes[: len(query)], codes[len(query) :].reshape(-1, len(query))
    identity = (codes == target).mean(axis=1)
    redundant = identity > REDUNDANT_IDENTITY
    novel, repeats = [], []
    for index in np.argsort(-identity, kind="stable"):
        if redundant[index]:
            repeats.append(candidates[index])
        else:
            novel.append(candidates[index])
            redundant |= (codes == codes[index]).mean(axis=1) > REDUNDANT_IDENTITY
    return novel + repeats


def _words(letters: str) -> set[str]:
    return {letters[i : i + WORD] for i in range(len(letters) - WORD + 1)}


def _find(folder: Path, *names: str) -> Path | None:
    """The first of these files that exists, plain or gzipped."""
    paths = (folder / f"{name}{suffix}" for name in names for suffix in ("", ".gz"))
    return next(filter(Path.is_file, paths), None)


def _find_models(database: Path) -> Path:
    if models := _find(database, "Rfam.cm"):
        return models
    raise InputError(
        f"{database} is not a folder with Rfam.cm in it. "
        "Download Rfam.cm.gz and Rfam.seed.gz from Rfam into one folder."
    )


def _without_overlaps(hits: Iterable[FamilyHit]) -> list[FamilyHit]:
    kept: list[FamilyHit] = []
    for hit in hits:
        if not any(map(hit.overlaps, kept)):
            kept.append(hit)
    return kept


def _members(database: Path, family: FamilyHit) -> list[Row]:
    """The unaligned sequences of a family's seed, and of its own FASTA file."""
    members = []
    if seeds := _find(database, "Rfam.seed"):
        with open_text(seeds) as lines:
            members += _unaligned(_seed_lines(lines, family), seeds)
    own = f"{family.accession}.fa"
    if fasta := _find(database, own, f"fasta_files/{own}"):
        with open_text(fasta) as lines:
            members += _unaligned(lines, fasta)
    return members


def _seed_lines(lines: Iterable[str], family: FamilyHit) -> Iterator[str]:
    """A Stockholm file of many alignments, from that of `family` onwards."""
    labels = (["#=GF", "AC", family.accession], ["#=GF", "ID", family.name])
    yield "# STOCKHOLM 1.0"
    yield from dropwhile(
        lambda line: not (line.startswith("#=GF") and line.split() in labels), lines
    )


def _search(infernal: Infernal, model: Path, sequences: Path | None) -> list[Row]:
    if sequences is None:
        return []
    hits = infernal.search(model, sequences)
    with open_text(hits) as lines:
        return list(_one_per_locus(_unaligned(lines, hits)))


def _one_per_locus(hits: Iterable[Row]) -> Iterator[Row]:
    """Stems match on both strands: keep the first of hits named `target/from-to`."""
    taken: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for hit in hits:
        target, _, ends = hit.name.rpartition("/")
        low, high = sorted(map(int, ends.split("-")))
        if all(high < start or stop < low for start, stop in taken[target]):
            taken[target].append((low, high))
            yield hit


def _unaligned(lines: Iterable[str], path: Path) -> list[Row]:
    rows = parse_rows(lines, path, CANDIDATES)
    return [Row(name, residues_of(text)) for name, text in rows]


def _align(
    infernal: Infernal, model: Path, query: str, members: list[Row], count: int
) -> list[Row]:
    """Align `count` members to the query by way of a model, and rank them."""
    names = {text: name for name, text in reversed(members) if text}
    chosen = shortlist(query, names, count)
    aligned = infernal.align(model, [query, *chosen])
    rows = in_columns_of(next(aligned), aligned)
    return rank(query, map(Row, map(names.__getitem__, chosen), rows))
