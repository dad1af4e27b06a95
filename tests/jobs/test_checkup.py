import pytest

from e2efold.cli import e2efold_app, run
from e2efold.jobs.checkup import gpu_advice, library


def test_the_doctor_finds_this_installation_ready(capsys):
    with pytest.raises(SystemExit) as ending:
        run(e2efold_app(), ["doctor"])
    output = capsys.readouterr().out
    assert ending.value.code == 0, output
    for subject in ("numpy", "torch", "ViennaRNA", "Device", "compact", "is ready"):
        assert subject in output


def test_a_missing_old_or_broken_library_gets_its_command(tmp_path, monkeypatch):
    (tmp_path / "cracked.py").write_text("raise OSError('no libcracked.so')")
    (tmp_path / "cracked-2.0.dist-info").mkdir()
    (tmp_path / "cracked-2.0.dist-info" / "METADATA").write_text("Version: 2.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    for name, floor, cause in (
        ("absent", "1", "is missing"),
        ("cracked", "10.1", "too old"),
        ("cracked", "1.9", "no libcracked.so"),
    ):
        finding = library(name, floor)
        assert finding.broken
        assert cause in finding.advice
        assert f'pip install --upgrade "{name}>={floor}"' in finding.advice


def test_an_unused_gpu_is_explained():
    assert gpu_advice(has_driver=False, cuda_build=None) == ""
    assert "CPU-only" in gpu_advice(has_driver=True, cuda_build=None)
    assert "driver" in gpu_advice(has_driver=True, cuda_build="12.8")
