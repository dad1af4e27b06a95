"""`e2efold msa`, with the real Infernal and a small Rfam of invented families."""

import gzip
import random
import shutil
import subprocess

import pytest
from typer.testing import CliRunner

from e2efold.alignments.homologs import find_homologs, rank, shortlist
from e2efold.alignments.infernal import InfernalError
from e2efold.cli import e2efold_app
from e2efold.errors import InputError
from e2efold.formats.alignments import Row, read_alignment
from e2efold.molecule.sequence import RnaSequence

pytestmark = pytest.mark.skipif(not shutil.which("cmbuild"), reason="needs Infernal")

FIRST = "GGACGCAUUAGCAACGGUAUCGUCC"
SECOND = "CUCAGAAUGUUCCAUAAGGCCUGAG"
PAIRS = "<<<<<...............>>>>>"
ORPHAN = "AUGCCGUAAGCUUAGGCAUCAAGUCGGAUACCUGAAUCGGCUAUG"
COMPLEMENT = str.maketrans("ACGU", "UGCA")


def relatives(letters, count, seed=0):
    """Copies with three changes each, all in the loop."""
    chance = random.Random(seed)
    for _ in range(count):
        copy = list(letters)
        for index in chance.sample(range(5, 20), 3):
            copy[index] = copy[index].translate(COMPLEMENT)
        yield "".join(copy)


def stockholm(accession, name, letters):
    rows = "".join(f"{name}{n} {row}\n" for n, row in enumerate(relatives(letters, 8)))
    header = f"# STOCKHOLM 1.0\n#=GF AC   {accession}\n#=GF ID   {name}\n\n"
    return f"{header}{rows}#=GC SS_cons {PAIRS}\n//\n"


def build_rfam(folder, seeds):
    (folder / "Rfam.seed").write_text(seeds)
    for command in ("cmbuild Rfam.cm Rfam.seed", "cmcalibrate --cpu 0 -L 0.01 Rfam.cm"):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def rfam(tmp_path_factory):
    seeds = stockholm("RF90001", "first", FIRST) + stockholm(
        "RF90002", "second", SECOND
    )
    return build_rfam(tmp_path_factory.mktemp("my rfam"), seeds)


def texts(letters, *arguments, **options):
    homologs = find_homologs(RnaSequence((letters,)), *arguments, **options)
    return [row.text for row in homologs.rows]


def test_the_command_writes_what_msa_reads(rfam, tmp_path):
    output = tmp_path / "out.a3m"
    arguments = ["msa", SECOND, "--database", str(rfam), "-o", str(output)]
    result = CliRunner().invoke(e2efold_app(), arguments, catch_exceptions=False)
    assert "RF90002 second, residues 1-25" in result.stdout
    query, *rows = read_alignment(output, RnaSequence((SECOND,)))
    assert query == SECOND
    assert set(rows) == set(relatives(SECOND, 8))


def test_each_domain_gets_its_family_in_turn(rfam):
    rows = texts(f"{FIRST}AAAA{SECOND}", rfam, depth=5)
    first = {row + "-" * 29 for row in relatives(FIRST, 8)}
    second = {"-" * 29 + row for row in relatives(SECOND, 8)}
    assert (len(first & set(rows)), len(second & set(rows))) == (2, 2)


@pytest.mark.parametrize("form", ["pressed", "gzipped"])
def test_rfam_may_be_kept_in_any_form(rfam, tmp_path, form):
    folder = shutil.copytree(rfam, tmp_path / "copy")
    if form == "pressed":
        subprocess.run(["cmpress", folder / "Rfam.cm"], check=True, capture_output=True)
    else:
        for path in list(folder.iterdir()):
            path.with_name(f"{path.name}.gz").write_bytes(
                gzip.compress(path.read_bytes())
            )
            path.unlink()
    assert texts(FIRST, folder) == texts(FIRST, rfam)


def test_a_familys_fasta_file_adds_members(rfam, tmp_path):
    folder = shutil.copytree(rfam, tmp_path / "copy")
    (member,) = relatives(FIRST, 1, seed=5)
    (folder / "RF90001.fa").write_text(f">full\n{member.replace('U', 'T')}\n")
    assert set(texts(FIRST, folder)) - set(texts(FIRST, rfam)) == {member}


@pytest.mark.parametrize("query", [FIRST, ORPHAN], ids=["family", "no family"])
def test_relatives_are_found_in_a_sequence_database(rfam, tmp_path, query):
    forward, reverse = relatives(query, 2, seed=5)
    records = f">a\nAAAA{forward}AAAA\n>b\n{reverse[::-1].translate(COMPLEMENT)}\n"
    database = tmp_path / "central.fasta.gz"
    database.write_bytes(gzip.compress(f"{records}>c\n{'AC' * 40}\n".encode()))
    rows = texts(query, rfam, database)
    assert {forward, reverse} <= set(rows)
    assert len(rows) == (10 if query == FIRST else 2)


def test_a_database_without_relatives_gives_no_rows(rfam, tmp_path):
    (tmp_path / "other.fa").write_text(f">c\n{'AC' * 40}\n")
    assert texts(ORPHAN, rfam, tmp_path / "other.fa") == []


def test_failures_name_their_cause(rfam, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No family"):
        texts(ORPHAN, rfam)
    with pytest.raises(InputError, match=r"Rfam\.cm"):
        texts(FIRST, tmp_path)
    (tmp_path / "Rfam.cm").write_text("not a model\n")
    with pytest.raises(InfernalError, match="cmsearch failed"):
        texts(FIRST, tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InfernalError, match="Install Infernal"):
        texts(FIRST, rfam)


def test_rank_puts_close_but_novel_rows_first():
    query = "A" * 20
    rows = {
        "far": "C" * 10 + "A" * 10,
        "almost the query": "G" + "A" * 19,
        "the query": query,
        "near": "A" * 16 + "UUUU",
        "almost near": "G" + "A" * 15 + "UUUU",
        "near again": "A" * 16 + "UUUU",
        "fragment": "A" * 5 + "-" * 15,
    }
    ranked = [row.name for row in rank(query, map(Row._make, rows.items()))]
    assert ranked == ["near", "far", "almost the query", "almost near"]


def test_the_shortlist_holds_the_closest_and_a_spread_of_the_rest():
    closest_first = [ORPHAN[:length] for length in range(40, 10, -3)]
    chosen = shortlist(ORPHAN, reversed(closest_first), 4)
    assert [closest_first.index(letters) for letters in chosen] == [0, 1, 2, 6]
    assert shortlist(ORPHAN, closest_first, 99) == closest_first


def test_a_real_family(data, tmp_path):
    seeds = data / "rna2d" / "samples" / "RF00037_IRE_I.sto"
    folder = build_rfam(tmp_path, seeds.read_text(errors="replace"))
    ferritin = "GGGUUUCCUGCUUCAACAGUGCUUGGACGGAACCC"
    rows = texts(ferritin, folder)
    loop = slice(ferritin.index("CAGUG"), ferritin.index("CAGUG") + 5)
    assert len(rows) > 25
    assert sum(row[loop] == "CAGUG" for row in rows) > 0.9 * len(rows)
