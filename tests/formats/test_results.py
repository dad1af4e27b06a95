import json

import pytest

from e2efold.errors import InputError
from e2efold.formats.results import Protected, Result, finished_scores, write_result

RESULT = Result({"score": 1}, {".cif": "a", ".pae.json": "b", ".sample2.cif": "c"})


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_result_is_finished_only_for_its_own_job_and_while_whole(tmp_path):
    write_result(tmp_path / "x.1", RESULT, "job")
    assert json.loads((tmp_path / "x.1.json").read_text())["format_version"] == 1
    assert finished_scores(tmp_path / "x.1", "job") == {"score": 1}
    assert finished_scores(tmp_path / "x.1", "another job") is None
    (tmp_path / "x.1.cif").write_text("")
    assert finished_scores(tmp_path / "x.1", "job") is None


@pytest.mark.parametrize("text", ["", "[]", "3", '{"format": "e2efold-result"}'])
def test_other_json_is_no_result(tmp_path, text):
    (tmp_path / "x.json").write_text(text)
    assert finished_scores(tmp_path / "x", "") is None


def test_side_files_of_an_earlier_result_do_not_outlive_it(tmp_path):
    write_result(tmp_path / "x", RESULT)
    write_result(tmp_path / "x", Result({}, {".cif": "new"}))
    assert names(tmp_path) == ["x.cif", "x.json"]


def test_edited_files_and_models_in_another_format_stay(tmp_path):
    write_result(tmp_path / "x", RESULT)
    (tmp_path / "x.pae.json").write_text("edited")
    write_result(tmp_path / "x", Result({}, {".pdb": "new"}))
    assert names(tmp_path) == [
        "x.cif",
        "x.json",
        "x.pae.json",
        "x.pdb",
        "x.sample2.cif",
    ]


def test_an_input_is_protected_under_any_name(tmp_path):
    (tmp_path / "input").write_text("")
    (tmp_path / "link").symlink_to(tmp_path / "input")
    protected = Protected([tmp_path / "link", "ACGU", None, 3])
    protected.check([tmp_path / "other"])
    with pytest.raises(InputError, match="would replace an input"):
        protected.check([tmp_path / "input"])


def test_side_files_step_aside_for_inputs_and_strangers(tmp_path):
    result = Result({}, {".cif": "new", ".dbn": "new", ".pae.json": "new"})
    write_result(tmp_path / "x", Result({}, {".cif": "old", ".pae.json": "old"}))
    (tmp_path / "x.dbn").write_text("old")
    inputs = Protected([tmp_path / "x.pae.json"])
    written = write_result(tmp_path / "x", result, inputs=inputs).paths
    assert [path.name for path in written] == [
        "x.cif",
        "x.model.dbn",
        "x.model.pae.json",
        "x.json",
    ]
    assert {(tmp_path / name).read_text() for name in ("x.dbn", "x.pae.json")} == {
        "old"
    }

    (tmp_path / "y.json").write_text("{}")
    assert write_result(tmp_path / "y", result).paths[-1].name == "y.model.json"
    assert write_result(tmp_path / "y", result).paths[1].name == "y.dbn"
    assert (tmp_path / "y.json").read_text() == "{}"


def test_a_3d_result_spares_the_2d_result_before_it(tmp_path):
    write_result(tmp_path / "x", Result({}, {".dbn": "2D", ".svg": "2D"}, "debfold"))
    write_result(tmp_path / "x", Result({}, {".cif": "3D", ".dbn": "3D"}))
    assert {(tmp_path / f"x.{end}").read_text() for end in ("dbn", "svg")} == {"2D"}
