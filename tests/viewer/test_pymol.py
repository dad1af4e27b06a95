"""What only PyMOL has: its grammar, scripts and instances."""

import base64
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from viewer_apps import HAIRPIN, STEM, only_pymol, rmsd

from e2efold.viewer.colours import SCHEMES

pytestmark = only_pymol


def test_a_script_runs_in_the_pymol_program(native_file, tmp_path):
    (tmp_path / "fold.pml").write_text(
        "import e2efold.pymol_plugin\n"
        f"load {native_file.name}\n"
        f'e2efold native, name="pred", alignTo=native, pairs={STEM}, minimize=off\n'
        "print(cmd.count_atoms('pred and name P'), 'phosphates')\n"
        "e2efold GGJCC\n"
    )
    command = [sys.executable, "-m", "pymol", "-ckqy", "fold.pml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "TM-score" in done.stdout
    assert "26 phosphates" in done.stdout
    assert "'J' at position 3 is not a nucleotide" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr
    assert done.returncode == 1


def test_python_callers_get_the_objects_names(app, native):
    from e2efold.pymol_plugin import debfold, e2efold

    assert debfold(HAIRPIN) == STEM
    (name,) = e2efold("chain R", name="all", minimize=False, seed=1)
    assert name != "all"
    assert rmsd(app.trace(name), app.trace(native)) < 1.5


def test_with_a_window_only_the_prompt_returns_at_once(app, event_loop, tmp_path):
    line = "e2efold GGGCGAAAGCCC, minimize=0"
    (tmp_path / "fold.pml").write_text(line + "\n")
    app.cmd.do("@fold.pml")
    assert len(app.models()) == 1
    app.cmd.do(f"deselect; {line}")
    assert app.commands.tracker.busy


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("e2efold ACGU, sample=2", "sample is not one of model, pairs"),
        ("e2efold ACGU, samples=two", "samples must be a whole number"),
        ("e2efold ACGU, minimize=perhaps", "neither 1 nor 0"),
        ("e2efold ACGU, 3", "by name"),
        ("e2efold chain Z", "selects no RNA"),
        ("e2efold 1ehz", "not an object"),
        ("e2efold_fit opened01", "Name the map"),
        ("e2efold_show colours, opened01", "Cannot show"),
        ("e2efold_show plddt, opened01", "E2EFold did not make it"),
        ("e2efold_panel", "needs PyMOL's window"),
    ],
)
def test_mistakes(app, native, line, message):
    with pytest.raises(app.error, match=message):
        app.type(line)


def test_another_instance_keeps_to_itself(app, native, native_file):
    import pymol2

    with pymol2.PyMOL() as other:
        for name in ("one", "two"):
            other.cmd.load(str(native_file), name)
        scores = app.cmd.keyword["e2efold_compare"][0]("one", "two", _self=other.cmd)
    assert scores.rmsd < 0.01
    assert app.models() == [native]


@pytest.mark.parametrize("size", [(400, 400), (640, 280)])
def test_the_key_is_in_the_corner_of_any_picture(app, tmp_path, size):
    from PIL import Image

    from e2efold.pymol_plugin.drawing import show_key

    width, height = size
    for scheme in (SCHEMES["plddt"], SCHEMES["deviation"]):
        show_key(app.cmd, scheme)
        app.cmd.turn("y", 70)
        app.cmd.png(str(tmp_path / "key.png"), *size, ray=1)
        pixels = np.asarray(Image.open(tmp_path / "key.png").convert("RGB"))
        bar = pixels[int(0.929 * height), int(0.04 * width) : int(0.29 * width)]
        ends = [list(bytes.fromhex(scheme.stops[k][1][1:])) for k in (0, -1)]
        np.testing.assert_allclose(bar[[0, -1]], ends, atol=30)
    assert not app.cmd.get_names("all")


def test_every_scheme_has_a_key_in_its_colours():
    from PIL import Image

    from e2efold.pymol_plugin.drawing import HEADER, KEYS

    keys = json.loads(KEYS.read_text())
    assert len({key[:HEADER] for key in keys.values()}) == 1
    for scheme in SCHEMES.values():
        png = base64.b64decode(keys[scheme.attribute].partition(",")[2])
        bar = np.asarray(Image.open(io.BytesIO(png)))[1118, 57:473, :3]
        colours = [list(bytes.fromhex(colour[1:])) for _, colour in scheme.stops]
        np.testing.assert_allclose(bar[[0, 104, 208, 312, -1]], colours, atol=8)


def test_a_session_keeps_the_key_and_a_background_of_ones_own_stays(app, tmp_path):
    from e2efold.pymol_plugin.drawing import show_key

    cmd = app.cmd
    show_key(cmd, SCHEMES["support"])
    key = cmd.get("bg_image_filename")
    cmd.save(str(tmp_path / "key.pse"))
    cmd.unset("bg_image_filename")
    assert not cmd.get("bg_image_filename")
    cmd.load(str(tmp_path / "key.pse"))
    assert cmd.get("bg_image_filename") == key != ""
    cmd.set("bg_image_filename", "mine.png")
    show_key(cmd, SCHEMES["plddt"])
    assert cmd.get("bg_image_filename") == "mine.png"
