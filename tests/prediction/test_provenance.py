"""A result's JSON is enough to make it again, and says what informed it."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, map_of, shaken, tumbled, write_map
from threadpoolctl import threadpool_info, threadpool_limits

import e2efold
from e2efold.formats.pdb_entries import pdb_ids
from e2efold.formats.structures import write_structure
from e2efold.scoring.chemistry import chemistry_faults
from e2efold.scoring.superposition import rmsd

RNA, PAIRS = HAIRPIN


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("E2EFOLD_CACHE", str(tmp_path / "cache"))
    write_structure(folded(*HAIRPIN), "hairpin.cif")
    write_structure(folded(*DUPLEX), "duplex.cif")
    write_map(tmp_path / "map.mrc", map_of(tumbled(folded(*HAIRPIN))))


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (f">a\n{RNA}\nx{PAIRS[1:25]}.....\n", {"seed": 3, "samples": 2, "recycles": 1}),
        (
            RNA,
            {"shape": np.r_[np.nan, np.linspace(0, 1.2, 29)], "method": "no-families"},
        ),
        (RNA, {"templates": ["hairpin.cif", "duplex.cif"], "native": "hairpin.cif"}),
        (RNA, {"map": "map.mrc", "resolution": 6.123456789, "trim": True}),
    ],
)
def test_provenance_repeats_a_prediction(source, options, short_search, monkeypatch):
    first = e2efold.predict(source, minimize=False, **options)
    first.save("first.cif")
    scores = json.loads(Path("first.json").read_text())
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    again = e2efold.predict(scores["sequence"], **scores["provenance"]["options"])
    for a, b in zip(first.samples, again.samples, strict=True):
        np.testing.assert_array_equal(a.structure.coordinates, b.structure.coordinates)
    checksums = scores["provenance"]["checksums"]
    assert any(path.endswith("compact.safetensors") for path in checksums)
    for path, checksum in checksums.items():
        assert hashlib.sha256(Path(path).read_bytes()).hexdigest() == checksum


def test_the_hosts_threads_neither_matter_nor_change():
    models, variables = [], dict(os.environ)
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            models.append(e2efold.predict(RNA * 2, minimize=False).structure)
            blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
            assert {pool["num_threads"] for pool in blas} == {threads}
    np.testing.assert_array_equal(models[0].coordinates, models[1].coordinates)
    assert variables.items() <= os.environ.items()


def test_every_named_template_is_used():
    linked = RNA + "AAAA" + DUPLEX[0].replace("&", "GAAA")
    files = ["hairpin.cif", "duplex.cif"]
    used = e2efold.predict(linked, templates=files, raw=True).best.templates
    assert {use.name.split("/")[0] for use in used} == {"hairpin", "duplex"}
    with pytest.raises(e2efold.InputError, match="so is `none`"):
        e2efold.predict(linked, templates=["none", *files])


def test_debfolds_notes_and_method_reach_a_prediction():
    Path("alone.a3m").write_text(f">a\n{RNA}\n")
    notes = e2efold.predict(RNA, msa="alone.a3m", raw=True).notes
    assert set(e2efold.debfold(RNA, msa="alone.a3m").notes) < set(notes)
    assert "no effect" in " ".join(notes)

    paper = e2efold.predict(RNA, method="paper", raw=True).pair_probabilities
    np.testing.assert_array_equal(
        paper, e2efold.debfold(RNA, method="paper").probabilities
    )
    with pytest.raises(e2efold.InputError, match="only helps to predict pairs"):
        e2efold.predict(RNA, method="paper", pairs=PAIRS)


def test_a_native_that_was_trained_on_is_named():
    entry = pdb_ids("train")[0]
    write_structure(folded(*HAIRPIN), f"{entry}.pdb")
    prediction = e2efold.predict(RNA, native=f"{entry}.pdb", raw=True)
    prediction.save("ours.cif")
    prediction.save("ours.pdb")
    said = f"trained on PDB entry {entry}"
    assert said in " ".join(prediction.notes)
    for model in (prediction, "ours.cif", "ours.pdb"):
        assert " ".join(e2efold.compare(model, f"{entry}.pdb").notes).count(said) == 1
    assert "trained" not in " ".join(
        e2efold.compare("hairpin.cif", f"{entry}.pdb").notes
    )
    assert "trained" not in " ".join(e2efold.compare(prediction, "hairpin.cif").notes)


def test_refine_and_fit(short_search):
    refined = e2efold.refine(shaken(folded(*HAIRPIN), 0.3), minimize=False)
    assert refined.to_dict()["faults_mended"]
    assert chemistry_faults(refined.structure) == []
    assert refined.save("valid.pdb") == [Path("valid.pdb")]

    fitted = e2efold.fit(refined, "map.mrc", 6, minimize=False)
    truth = tumbled(folded(*HAIRPIN))
    assert rmsd(fitted.structure.coordinates, truth.coordinates) < 1.5
    assert fitted.fields() == fitted.map_fit.fields()
    assert Path("fit.phenix.eff") in fitted.save("fit.cif")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize(
    "line",
    [
        "debfold_main GGACUUCGGUCC",
        "main compare hairpin.cif hairpin.cif",
        "main --version",
    ],
)
def test_a_full_disk_on_standard_output_is_one_sentence(line):
    function, *words = line.split()
    script = f"from e2efold.cli import {function}; {function}()"
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-c", script, *words]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: Cannot write the output: no space left on device.\n"
