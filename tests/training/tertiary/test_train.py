"""`e2efold train`, on a few made-up structures and a tiny network."""

import json
import subprocess
import sys

import pytest
import torch
from made_up import DUPLEX, HAIRPIN, folded

from e2efold.cli import e2efold_app, run
from e2efold.formats.structures import write_structure
from e2efold.network.checkpoint import new_network, read_checkpoint
from e2efold.network.compact.network import CompactConfig
from e2efold.training.muon import orthogonalized
from e2efold.training.recipe import LossWeights, Sampling
from e2efold.training.tertiary.batches import PairBatches
from e2efold.training.tertiary.examples import Example, Source, read_examples
from e2efold.training.tertiary.gradients import Gradients, GraphedGradients

SHORT = "GGACUUCGGUCC", "((((....))))"
TINY = """
warmup_steps = 2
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
TINY_PAPER = """
warmup_steps = 1
validations = 1
cycles = 1
batches_per_step = 1
[network]
blocks = 1
language_layers = 1
[sampling]
lengths = [12]
"""


@pytest.fixture
def arguments(tmp_path):
    for name, rna in {
        "train/hairpin": HAIRPIN,
        "train/duplex": DUPLEX,
        "valid/short": SHORT,
    }.items():
        write_structure(folded(*rna), tmp_path / f"{name}.cif")
    (tmp_path / "tiny.toml").write_text(TINY)
    words = ["train", "--valid", "valid", "--settings", "tiny.toml", "-o", "run"]
    return [
        "train",
        *(w if w[0] == "-" else str(tmp_path / w) for w in words),
        "--device",
        "cpu",
    ]


@pytest.fixture
def train(arguments, capsys):
    def train(*more):
        with pytest.raises(SystemExit) as ending:
            run(e2efold_app(), [*arguments, *map(str, more)])
        return ending.value.code, "".join(capsys.readouterr())

    return train


def log_of(folder):
    return [
        json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()
    ]


def test_a_run_learns_and_goes_on_where_it_stopped(train, arguments, tmp_path):
    assert train("--steps", 8)[0] == 0
    status, text = train("--steps", 40)
    assert status == 0
    assert "model.safetensors" in text
    log = log_of(tmp_path / "run")
    assert [row["step"] for row in log] == [4, 8, 20, 40]
    assert log[-1]["distances"] < log[0]["distances"] - 0.1
    network, calibration = read_checkpoint(tmp_path / "run" / "model.safetensors")
    assert network.config.blocks == 1
    assert calibration != type(calibration)()
    status, text = train("--seed", 1)
    assert status == 1
    assert "other settings" in text
    arguments[arguments.index("--valid") + 1] = str(tmp_path / "train")
    assert "other data" in train()[1]


def test_two_processes_train_one_network(arguments, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += [
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    command = [*launch, "-m", "e2efold", *arguments, "--steps", "8"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("model.safetensors") == 1
    assert [row["step"] for row in log_of(tmp_path / "run")] == [4, 8]


def test_fine_tuning_starts_from_the_model_and_distils_what_agrees(train, tmp_path):
    table = tmp_path / "known.tsv"
    table.write_text(
        "id\tsequence\tstructure\n"
        "right\tGGCGCAGCGAAAGCUGCGCC\t((((((((....))))))))\n"
        "impossible\tAAAAAAAAAAAAAAAAAAAA\t((((((((....))))))))\n"
        "vague\tGGCGCAGCGNAAGCUGCGCC\t((((((((....))))))))\n"
    )
    more = ["--start", "compact", "--teacher", "compact", "--distil", table]
    status, text = train(*more, "--steps", 1)
    assert (status, "1 of 3 rows" in text) == (0, True)
    examples = read_examples(tmp_path / "run" / "data")
    assert [e.name for e in examples if e.source == Source.DISTILLED] == ["right"]
    assert log_of(tmp_path / "run")[0]["sequence_lddt"] > 0.4


def test_the_paper_preset_learns_from_an_alignment(train, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY_PAPER)
    (tmp_path / "msa").mkdir()
    rows = [HAIRPIN[0]] + [HAIRPIN[0].replace(base, "-") for base in "ACGU"] * 5
    (tmp_path / "msa" / "hairpin.a3m").write_text(
        "".join(f">r{k}\n{row}\n" for k, row in enumerate(rows))
    )
    (tmp_path / "train" / "duplex.cif").unlink()
    more = ["--preset", "paper", "--alignments", tmp_path / "msa", "--steps", 2]
    status, text = train(*more)
    assert (status, "1 of 2 solved RNAs" in text) == (0, True)
    (row,) = log_of(tmp_path / "run")
    seven = ["mlm", "distances", "pairs", "clash", "fape", "pair_geometry", "plddt"]
    assert all(0 < row[name] < 1e3 for name in seven)
    assert read_checkpoint(tmp_path / "run" / "model.safetensors")[0].config.token_head


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--teacher", "compact"], "both --distil and --teacher"),
        (["--alignments", "."], "Only the preset paper"),
        (["--start", "nothing"], "not compact, rhofold or a file"),
    ],
)
def test_wrong_options_are_refused_before_any_work(train, tmp_path, more, message):
    status, text = train(*more)
    assert (status, message in text) == (1, True)
    assert not (tmp_path / "run").exists()


def test_an_unknown_setting_is_named(train, tmp_path):
    (tmp_path / "tiny.toml").write_text("[network]\nblokcs = 2")
    assert "blokcs" in train()[1]


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalized(torch.randn(3, 40, 20)))
    assert 0.6 < values.min() < values.max() < 1.25


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_replayed_cuda_graph_gives_the_same_gradient():
    from e2efold.templates.library import as_known_structure

    known = as_known_structure("hairpin", folded(*HAIRPIN))
    example = Example(known.name, known.structure, known.pairs)
    batches = iter(
        PairBatches([example], Sampling(lengths=(32,), batch_area=4096), (0,))
    )
    network = new_network(CompactConfig(blocks=2, dropout=0.0)).cuda()
    parts = network, list(network.parameters()), LossWeights()
    graphed = GraphedGradients(*parts)
    graphed(next(batches), 2)
    batch = next(batches)
    replayed, direct = graphed(batch, 2)[0], Gradients(*parts)(batch, 2)[0]
    assert (replayed - direct).norm() < 0.01 * direct.norm()
