"""`e2efold msa`: an alignment from a local copy of Rfam."""

from pathlib import Path
from typing import Annotated

from typer import Option

from e2efold.cli.console import show_fields, show_note, status
from e2efold.cli.options import Chain, Input
from e2efold.errors import InputError


def msa(
    source: Input,
    database: Annotated[
        Path,
        Option(metavar="FOLDER", help="Holds Rfam.cm and Rfam.seed, or their .gz."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.a3m", help="The file to write.")
    ],
    sequences: Annotated[
        Path | None,
        Option(metavar="FASTA", help="Search this file too: RNAcentral, for example."),
    ] = None,
    chain: Chain = None,
    depth: Annotated[
        int, Option(metavar="N", min=1, help="Write at most this many rows.")
    ] = 500,
    threads: Annotated[
        int | None, Option(metavar="N", min=1, help="Default: Infernal's own.")
    ] = None,
) -> None:
    """Align an RNA with its relatives, for --msa. Needs Infernal, and no network."""
    from e2efold.alignments.homologs import find_homologs
    from e2efold.formats.alignments import Row, write_a3m
    from e2efold.formats.sequences import read_record
    from e2efold.formats.text import file_suffix, is_file

    if file_suffix(output) != ".a3m":
        raise InputError(f"The output is A3M, so its name must end in .a3m: {output}.")
    inputs = [path for path in (source, sequences) if path and is_file(path)]
    if output.exists() and any(map(output.samefile, inputs)):
        raise InputError(f"{output} is an input, and will not be overwritten.")
    record = read_record(source, chain, with_pairs=False)
    for note in record.notes:
        show_note(note)
    with status() as show:
        show("Searching with Infernal")
        homologs = find_homologs(
            record.sequence, database, sequences, depth=depth, threads=threads
        )
    write_a3m([Row(record.name, record.sequence.letters), *homologs.rows], output)
    if not homologs.rows and depth > 1:
        show_note("No relative was found, so the alignment holds the query alone.")
    families = [("Family", str(hit)) for hit in homologs.families]
    show_fields(
        [*families, ("Rows", str(len(homologs.rows) + 1)), ("File", str(output))]
    )
