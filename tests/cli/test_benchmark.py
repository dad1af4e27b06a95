import csv
import json
from pathlib import Path

import pytest
from made_up import DUPLEX, HAIRPIN, folded

from e2efold.formats.structures import write_structure


@pytest.fixture(autouse=True)
def folder(tmp_path):
    write_structure(folded(*HAIRPIN), tmp_path / "data" / "hairpin.pdb.gz")
    write_structure(folded(*DUPLEX), tmp_path / "data" / "duplex.pdb.gz")
    (tmp_path / "data" / "index.tsv").write_text(
        "id\tsplit\ttest_group\tfile\tsequence\tsame_fold_in_train\n"
        f"hairpin\ttest\ttoys\thairpin.pdb.gz\t{HAIRPIN[0]}\tyes\n"
        f"duplex\ttest\ttoys\tduplex.pdb.gz\t{DUPLEX[0]}\tno\n"
        f"lost\ttest\ttoys\tlost.pdb.gz\t{HAIRPIN[0]}\tno\n"
    )
    (tmp_path / "data" / "peers.tsv").write_text(
        "target\tmethod\trmsd\ttm_score\tlddt\n"
        "hairpin\tPeer\t2.0\t0.5\t0.7\nelsewhere\tPeer\t9.0\t0.1\t0.2\n"
    )


def test_folds_apart_peers_on_shared_targets_and_failures_as_zero(shell):
    line = (
        "benchmark data --split toys --no-minimize -o scores.tsv --keep models --json"
    )
    status, out, err = shell(*line.split())
    assert status == 1
    assert "lost: Cannot read" in err
    with Path("scores.tsv").open() as lines:
        hairpin, duplex, lost = csv.DictReader(lines, delimiter="\t")
    assert (duplex["chains"], duplex["valid_chemistry"]) == ("2", "True")
    assert float(lost["tm_score"]) == 0 < float(hairpin["seconds"])
    assert Path("models/duplex.cif").exists()

    report = json.loads(out)
    means = {row["fold"]: row for row in report["means"]}
    assert [means[fold]["n"] for fold in ("all", "known", "new")] == [3, 1, 2]
    half = float(duplex["tm_score"]) / 2
    assert means["new"]["tm_score"] == pytest.approx(half, abs=1e-4)
    (peer,) = report["peers"]
    assert (peer["n"], peer["peer_tm_score"]) == (1, 0.5)
    assert peer["tm_score"] == float(hairpin["tm_score"])


def test_tables(shell):
    status, out, _ = shell(
        "benchmark", "data", "--split=test", "--only=hairpin", "--raw"
    )
    assert status == 0
    assert "Model compact; templates none" in out
    assert "known" in out
    assert "Peer" in out


def test_an_unknown_split_lists_the_others(shell):
    assert "there are test, toys" in shell("benchmark", "data").err
