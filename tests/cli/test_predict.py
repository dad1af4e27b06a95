import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_up import HAIRPIN, folded, tumbled

from e2efold.formats.sequences import read_record
from e2efold.formats.structures import read_structure, write_structure
from e2efold.molecule.nucleotides import C3
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.chemistry import chemistry_faults
from e2efold.scoring.superposition import rmsd

RNA = "GGCAGCCAGACUUCGGUCUGGCUGCC"


def files(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def test_one_model_and_its_side_files(shell):
    status, out, err = shell("predict", RNA.lower().replace("u", "t"), "-o", "m.cif")
    assert status == 0
    assert "compact" in out
    assert err.splitlines() == [
        "Note: T was read as U: the chain is folded as RNA, not as DNA.",
        "Note: Ions and ligands are not modelled.",
    ]
    assert files() == ["m.cif", "m.dbn", "m.json", "m.pae.json"]

    model, scores = read_structure("m.cif"), json.loads(Path("m.json").read_text())
    assert chemistry_faults(model) == []
    assert [residue.number for residue in model.residue_ids] == list(range(1, 27))
    assert model.b_factors == pytest.approx(scores["plddt"], abs=0.011)
    assert (scores["model"], scores["sequence"]) == ("compact", RNA)
    assert read_record("m.dbn").pairs == find_base_pairs(model)
    assert np.shape(json.loads(Path("m.pae.json").read_text())["pae"]) == (26, 26)


def test_a_chain_keeps_its_numbers_and_lies_on_the_native(shell):
    write_structure(tumbled(folded(*HAIRPIN)), "native.cif")
    line = "native.cif --chain A:3-24 --native native.cif --native-chain A:3-24"
    ending = shell("predict", *line.split(), "--no-minimize", "-o", "m.pdb", "--json")
    model, native = read_structure("m.pdb"), read_structure("native.cif", "A:3-24")
    assert model.residue_ids == native.residue_ids
    in_place = rmsd(model.coordinates[:, C3], native.coordinates[:, C3])
    reported = json.loads(ending.out)["comparison"]["rmsd"]
    assert in_place == pytest.approx(reported, abs=0.01)


def test_a_batch_and_its_second_run(shell):
    Path("in.fa").write_text(
        f">a\n{RNA}\n(((((((((((....)))))))))))\n>bad\nGGNCC\n>a\nGGGAAACCC\n"
    )
    status, _, err = shell("predict", "in.fa", "-o", "out", "--no-minimize")
    assert status == 1
    assert "bad: 'N' at position 3" in err
    assert err.count("Ions and ligands") == 1
    summary = Path("out/summary.tsv").read_text()
    paired, bad, free = csv.DictReader(summary.splitlines(), delimiter="\t")
    assert (bad["status"], free["id"], free["length"]) == ("failed", "a_2", "9")
    assert float(paired["pair_agreement"]) > 0.9
    assert free["pair_agreement"] == ""
    assert len(files("out")) == 10

    again = shell("predict", "in.fa", "-o", "out", "--no-minimize")
    assert "2 of 3 results were kept" in again.err
    assert Path("out/summary.tsv").read_text() == summary
    assert "kept" not in shell("predict", "in.fa", "-o", "out", "--raw").err


@pytest.mark.parametrize("output", ["m.cif", "folder"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["GGCXGCC"], "position 4"),
        ([""], "empty"),
        (["A" * 1025], "the limit is 1,024"),
        (["absent.fa"], "no such file"),
        (["GGGAAACCC", "--pairs", "((((..)))"], "position 1"),
        ([RNA, "--native", "absent.cif"], "no such file"),
        ([RNA, "--model", "absent.pt"], "absent.pt"),
        ([RNA, "--chain", "A"], "Only a structure"),
        ([RNA, "--map", "a.mrc"], "resolution"),
        ([RNA, "--trim"], "need a map"),
        ([RNA, "--region", "1,2,3"], "four numbers"),
        ([RNA, "--samples", "0"], "from 1 to 100"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_file(shell, arguments, message, output):
    status, out, err = shell("predict", *arguments, "-o", output)
    assert (status, out, err.count("\n"), files()) == (1, "", 1, [])
    assert message in err


def test_no_input_is_overwritten(shell):
    write_structure(folded(*HAIRPIN), "n.cif")
    assert "would replace an input" in shell("predict", "n.cif", "-o", "./n.cif").err

    pairs = ">m\nGGGAAACCC\n((.....))\n"
    Path("m.dbn").write_text(pairs)
    status, _, err = shell("predict", "m.dbn", "-o", "m.cif", "--raw")
    assert (status, Path("m.dbn").read_text()) == (0, pairs)
    assert "m.model.dbn" in err


def test_jobs_do_not_change_a_model(tmp_path):
    free = {k: v for k, v in os.environ.items() if not k.endswith("_THREADS")}
    records = f">a\n{RNA}AAUA{RNA}AA{RNA[5:-5]}\n>b\nGGAC\n"
    for jobs in "12":
        command = [sys.executable, "-m", "e2efold", "predict", records, "--no-minimize"]
        command += ["--device", "cpu", "--jobs", jobs, "-o", tmp_path / jobs]
        subprocess.run(command, env=free, check=True, capture_output=True)
    one, two = (read_structure(tmp_path / jobs / "a.cif") for jobs in "12")
    np.testing.assert_array_equal(one.coordinates, two.coordinates)


def test_several_records_need_a_folder(shell):
    assert "several RNAs" in shell("predict", ">a\nGG\n>b\nCC", "-o", "m.cif").err


@pytest.mark.parametrize(
    ("arguments", "banned"),
    [
        (["--help"], "numpy"),
        (["predict", "A" * 1025, "-o", "m.cif"], "torch"),
        (["predict", "GGGAAACCC", "--pairs", "(((", "-o", "m.cif"], "torch"),
    ],
)
def test_help_and_refusals_come_before_heavy_imports(arguments, banned, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "e2efold", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {banned, "torch", "openmm"}
