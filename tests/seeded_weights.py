"""Stand-in weights in the format of the RhoFold+ checkpoint, for tests and timings.

    python tests/seeded_weights.py SEEDED.pt      # 508 MB

No random generator is involved: element n of a tensor is an integer hash of (key, n),
so the values are the same on every platform and NumPy version.
"""

import csv
import sys
import zlib
from pathlib import Path

import numpy as np
import torch

CASES = Path(__file__).parent / "network" / "cases"


def read_manifest():
    """A row for each key of the checkpoint: shape, fill rule, use and CRC-32."""
    with (CASES / "manifest.tsv").open(newline="", encoding="utf-8") as handle:
        return list(csv.DictReader(handle, delimiter="\t"))


def _noise(key, count):
    """Uniform float32 values in (-1, 1), none of them zero."""
    h = np.arange(count, dtype=np.uint32)
    h *= np.uint32(0x9E3779B1)
    h += np.uint32(zlib.crc32(key.encode()))
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        h ^= h >> np.uint32(shift)
        h *= np.uint32(factor)
    odd = (h >> np.uint32(8) | np.uint32(1)).astype(np.float32)  # 24 bits: exact
    return odd * np.float32(2.0**-23) - np.float32(1)


def make_tensor(row):
    shape = tuple(int(n) for n in row["shape"].split("x"))
    rule, _, twin = row["rule"].partition(":")
    if rule == "frequencies":
        return (10000.0 ** (-np.arange(shape[0]) / shape[0])).astype(np.float32)
    values = _noise(twin or row["key"], int(np.prod(shape))).reshape(shape)
    values *= np.float32(float(row["std"]) * 3.0**0.5)
    values += np.float32(float(row["mean"]))
    if rule == "uniform_d2":  # the last column multiplies a squared distance in Å²
        values[:, -1] *= np.float32(2.0**-7)
    return values


def save_seeded_checkpoint(path):
    state = {row["key"]: torch.from_numpy(make_tensor(row)) for row in read_manifest()}
    torch.save({"model": state}, path)


if __name__ == "__main__":
    save_seeded_checkpoint(sys.argv[1])
