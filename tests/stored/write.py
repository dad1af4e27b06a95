"""Write one small file of each stored format, with the E2EFold that is importable.

    python tests/stored/write.py files FOLDER      # all but the sessions
    python tests/stored/write.py session FOLDER    # in each viewer's environment

`version1/` was written by commit c5ee733, whose module names these are. Never write
it again: later releases must open it as it is.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

SHORT = "GGACUUCGGUCC", "((((....))))"
TINY = """warmup_steps = 2
validations = 2
cycles = 2
[network]
blocks = 1
rounds = 2
row_width = 16
pair_width = 16
single_width = 32
[sampling]
lengths = [32]
batch_area = 2048
"""
FAMILY = "(((((((.......[[[[[....)))))))........]]]]]..."
CONSERVED = "-------GAAUACG-----UUGA-------ACUGACAA-----CCA"


def shell(command):
    subprocess.run([sys.executable, "-m", "e2efold", *command.split()], check=True)


def write_tertiary():
    from made_up import DUPLEX, HAIRPIN, folded

    import e2efold
    from e2efold.formats.structures import write_structure
    from e2efold.training.examples import INDEX_FORMAT

    rnas = {"train/hairpin": HAIRPIN, "train/duplex": DUPLEX, "valid/short": SHORT}
    for name, rna in rnas.items():
        write_structure(folded(*rna), f"{name}.pdb")
    Path("tiny.toml").write_text(TINY)
    Path("two.fasta").write_text(f">short\n{SHORT[0]}\n>other\nGGGCGAAAGCCC\n")
    shell("templates build train -o library.safetensors")
    shell("predict two.fasta -o results --templates none --device cpu")
    shell("train train --valid valid --settings tiny.toml -o run --steps 8")
    shutil.move("run/model.safetensors", "checkpoint.safetensors")
    Path("run/last.safetensors").unlink()
    arrays, header = INDEX_FORMAT.read("run/data/index.safetensors")
    sources = header["sources"].replace(str(Path.cwd()), "FOLDER")
    INDEX_FORMAT.write("run/data/index.safetensors", arrays, {"sources": sources})
    raw = e2efold.predict(
        SHORT[0],
        pairs=SHORT[1],
        model="checkpoint.safetensors",
        templates="none",
        raw=True,
    )
    np.save("checkpoint_coordinates.npy", raw.structure.coordinates.astype("f4"))


def write_secondary():
    from e2efold.molecule.pairs import BasePairs
    from e2efold.training import debfold

    random = np.random.default_rng(0)

    def member():
        letters = list(CONSERVED)
        for i, j in BasePairs.from_dot_bracket(FAMILY).pairs:
            letters[i], letters[j] = random.choice(["GC", "CG", "AU", "UA"])
        return "".join(letters)

    data = Path("rna2d")
    data.mkdir()
    (data / "families.tsv").write_text(
        "family\tname\ttype\tstructure_source\nRF1\tknot\tGene;\tpublished\n"
    )
    for name in ("train", "extra_rfam_classic", "extra_bprna_tr0"):
        rows = [f"{name}{k}\tRF1\t{member()}\t{FAMILY}\n" for k in range(8)]
        with gzip.open(data / f"{name}.tsv.gz", "wt") as table:
            table.writelines(["id\tfamily\tsequence\tstructure\n", *rows])

    def keep_halfway(message):
        if message.startswith("pairs0: step 2"):
            shutil.copy(Path(run, "pairs0.pt"), "debfold_state.pt")

    debfold.PAIR_RECIPES = [debfold.Recipe(width=8, depth=1, batch=3)]
    debfold.BASE_RECIPE, debfold.CHECKPOINT_STEPS = debfold.Recipe(batch=3), 2
    with tempfile.TemporaryDirectory() as run:
        model = debfold.train(data, Path(run), 1, 4, report=keep_halfway)
        shutil.copy(model, "debfold.safetensors")


def write_session():
    import viewer_apps

    chimerax = viewer_apps.HAS_CHIMERAX
    app = viewer_apps.ChimeraX() if chimerax else viewer_apps.PyMol()
    native = app.open("valid/short.pdb")
    (model,) = app.do("e2efold", native, minimize=False, templates="none")
    app.do("e2efold show", "pairs", model)
    name = "session.cxs" if chimerax else "session.pse"
    app.type(f"save {name}")
    seen = {
        "model": str(model),
        "trace": app.trace(model).round(3).tolist(),
        "colours": app.colours(model).round().tolist(),
        "pairs": app.pair_count(model),
    }
    Path(f"{name}.json").write_text(json.dumps(seen) + "\n")
    app.commands.tracker.worker.close()


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    if sys.argv[1] == "session":
        write_session()
    else:
        write_tertiary()
        write_secondary()
