"""We replace only what the same command wrote and nobody changed, or what -o names."""

import shutil
from pathlib import Path

import pytest

from e2efold.cli import debfold_app, run

STORED = Path(__file__).parents[1] / "stored" / "version1"
QUICK = "--raw", "--templates", "none"
FASTA = ">a\nGGGCGAAAGCCC\n"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.fixture
def debfold(shell, capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            run(debfold_app(), list(arguments))
        assert stop.value.code == 0
        return capsys.readouterr().err

    return call


def test_each_command_keeps_the_others_results_and_reuses_its_own(shell, debfold):
    shell("predict", FASTA, "-o", "out", "--samples", 2, *QUICK)
    before = contents("out")
    assert "a.json was edited, or is not this command's" in debfold(FASTA, "-o", "out")
    both = contents("out")
    assert before.items() <= both.items()
    assert {"a_2.svg", "summary_2.tsv"} <= both.keys()

    assert "1 of 1 results were kept" in debfold(FASTA, "-o", "out")
    assert "1 of 1" in shell("predict", FASTA, "-o", "out", "--samples", 2, *QUICK).err
    assert contents("out") == both


@pytest.mark.parametrize("name", ["a.cif", "a.dbn", "a.json", "summary.tsv"])
@pytest.mark.parametrize("seed", [0, 1])
def test_an_edited_file_outlives_every_rerun(shell, name, seed):
    shell("predict", FASTA, "-o", "out", *QUICK)
    file = Path("out", name)
    edited = file.read_text().replace("a", "b", 1).replace("12", "13", 1)
    if name == "a.json":
        edited = file.read_text().replace('"notes": [', '"notes": ["mine", ')
    file.write_text(edited)
    for _ in range(2):
        status, _, err = shell("predict", FASTA, "-o", "out", "--seed", seed, *QUICK)
        assert (status, file.read_text()) == (0, edited)
        assert f"{file} was edited" in err
    assert not list(Path("out").glob("*_3*"))


def test_an_unchanged_result_is_replaced_in_place(shell):
    shell("predict", FASTA, "-o", "out", "--samples", 2, *QUICK)
    shell("predict", FASTA + "AA", "-o", "out", *QUICK)
    names = {"a.cif", "a.dbn", "a.json", "a.pae.json", "summary.tsv"}
    assert contents("out").keys() == names
    assert "a\t14\tok" in Path("out/summary.tsv").read_text()


def test_a_strangers_summary_stays(debfold):
    Path("out").mkdir()
    mine = (
        "id\tlength\tstatus\tdot_bracket\tconfidence\tfamily\tmessage\nz\t3\tok\t...\n"
    )
    Path("out/summary.tsv").write_text(mine)
    assert "summary_2.tsv" in debfold(FASTA, "-o", "out")
    assert Path("out/summary.tsv").read_text() == mine


def test_only_the_named_model_is_replaced_when_edited(shell):
    shell("predict", FASTA, "-o", "m.cif", *QUICK)
    for name in ("m.cif", "m.dbn", "m.model.dbn", "m.json"):
        Path(name).write_text("mine")
    shell("predict", FASTA, "-o", "m.cif", *QUICK)
    mine = {name for name, text in contents(".").items() if text == b"mine"}
    assert mine == {"m.dbn", "m.model.dbn", "m.json"}
    assert Path("m.model2.dbn").read_text().startswith(">a")


def test_a_folder_of_the_first_release_obeys_the_same_rule(shell, debfold):
    for copy in ("plain", "edited"):
        shutil.copytree(STORED / "results", copy)
    fasta, before = str(STORED / "two.fasta"), contents("plain")
    debfold(fasta, "-o", "edited")
    assert before.items() <= contents("edited").items()

    shell("predict", fasta, "-o", "plain", *QUICK)
    assert contents("plain").keys() == before.keys()
    assert contents("plain")["summary.tsv"] != before["summary.tsv"]

    marked = {
        name: before[name].replace(b"12", b"13")
        for name in ("short.cif", "summary.tsv")
    }
    for name, text in marked.items():
        Path("edited", name).write_bytes(text)
    shell("predict", fasta, "-o", "edited", *QUICK)
    assert marked.items() <= contents("edited").items()
