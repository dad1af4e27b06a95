import json
from dataclasses import replace

import numpy as np
import pytest
from made_up import HAIRPIN, folded, map_of, write_map

import e2efold
from e2efold.formats.structures import write_structure


@pytest.fixture
def run(shell, tmp_path):
    write_structure(folded(*HAIRPIN), "model.pdb")
    write_map(tmp_path / "map.mrc", map_of(folded(*HAIRPIN)))
    return lambda line: shell("inspect", *line.split())


def test_the_report_and_each_file(run, tmp_path):
    status, out, _ = run("model.pdb")
    assert status == 0
    assert HAIRPIN[1] in out
    assert "Suite outliers" in out
    for suffix in ("dbn", "ct", "json", "svg --symbols"):
        assert run(f"model.pdb -o out.{suffix}").status == 0
    assert HAIRPIN[1] in (tmp_path / "out.dbn").read_text()
    assert (tmp_path / "out.ct").read_text().splitlines()[1].split()[4] == "26"
    assert "<svg" in (tmp_path / "out.svg").read_text("utf-8")
    printed = json.loads(run("model.pdb --json").out)
    assert printed == json.loads((tmp_path / "out.json").read_text())
    assert printed["map_fit"] is None


def test_a_map_shows_the_part_that_is_out_of_density(run):
    model = folded(*HAIRPIN)
    atoms = model.coordinates.copy()
    outwards = np.nanmean(atoms[11:15], axis=(0, 1)) - np.nanmean(atoms, axis=(0, 1))
    atoms[11:15] += 9 * outwards / np.linalg.norm(outwards)
    write_structure(replace(model, coordinates=atoms), "moved.pdb")
    right, wrong = (
        json.loads(run(f"{name} --map map.mrc --resolution 6 --json").out)["map_fit"]
        for name in ("model.pdb", "moved.pdb")
    )
    assert right["correlation"] > max(0.9, wrong["correlation"] + 0.05)
    assert right["poor"] == []
    assert np.argmin(wrong["residue_correlations"]) in range(11, 15)
    assert wrong["poor"][0].startswith("A:1")


def test_a_model_outside_its_map_is_not_moved(run):
    far = folded(*HAIRPIN).moved(np.eye(3), np.full(3, 900.0))
    found = e2efold.inspect(far, map="map.mrc", resolution=6)
    assert found.map_fit.correlation == 0
    assert "Only 0% of the atoms" in found.notes[-1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model.pdb -o model.pdb", "must end in one of"),
        ("model.pdb --symbols", "add -o X.svg"),
        ("model.pdb --map map.mrc", "needs its resolution"),
        ("model.pdb --chain B", "no RNA chain B"),
    ],
)
def test_mistakes_get_one_sentence(run, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
