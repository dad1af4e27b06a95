"""`e2efold weights`. Seeded weights, and their values, stand in for the release."""

import hashlib

import numpy as np
import pytest
from loopback import serve
from seeded_weights import CASES

from e2efold.downloads import sha256_of
from e2efold.network.rhofold import release

CONTENT = b"weights" * 30_000


@pytest.fixture
def weights(shell, monkeypatch):
    """Runs the command, and gives its status and all that it printed."""
    monkeypatch.setattr(release, "SHA256", hashlib.sha256(CONTENT).hexdigest())

    def weights(*arguments):
        ending = shell("weights", *arguments)
        return ending.status, ending.out + ending.err

    return weights


def test_a_download_survives_a_cut(weights):
    assert "not downloaded" in weights("list")[1]
    with serve({"/w": CONTENT}, cuts=1) as server:
        status, text = weights("download", "rhofold", "--from", f"{server.url}/w")
    assert status == 0
    assert "100%" in text
    assert release.installed_release().read_bytes() == CONTENT
    assert str(release.release_path()) in weights("list")[1]


def test_wrong_bytes_are_not_installed(weights, tmp_path):
    (tmp_path / "copy.pt").write_bytes(CONTENT[:-1])
    with serve({"/w": CONTENT[::-1]}) as server:
        for source in (f"{server.url}/w", tmp_path / "copy.pt"):
            status, text = weights("download", "rhofold", "--from", source)
            assert status == 1
            assert "SHA-256" in text
    assert not list((tmp_path / "cache").iterdir())


def test_offline_users_are_shown_the_way(weights, tmp_path):
    with serve({}) as server:
        url = server.url
    status, text = weights("download", "rhofold", "--from", url)
    assert status == 1
    assert "--from FILE" in text
    (tmp_path / "copy.pt").write_bytes(CONTENT)
    assert weights("download", "rhofold", "--from", tmp_path / "copy.pt")[0] == 0
    assert release.installed_release().read_bytes() == CONTENT


def test_verify_needs_the_published_file(weights, tmp_path):
    assert "weights download rhofold" in weights("verify")[1]
    (tmp_path / "other.pt").write_bytes(b"other")
    status, text = weights("verify", tmp_path / "other.pt")
    assert status == 1
    assert "SHA-256" in text


@pytest.mark.parametrize(("error", "status"), [(0.0, 0), (1.0, 1)])
def test_verify_compares_plddt(weights, seeded_checkpoint, monkeypatch, error, status):
    case = np.load(CASES / "single12.npz")
    published = str(case["sequence"]), 100 * case["c10.plddt"].mean() + error
    monkeypatch.setattr(release, "PUBLISHED_PLDDT", {"single12": published})
    monkeypatch.setattr(release, "SHA256", sha256_of(seeded_checkpoint))
    found, text = weights("verify", seeded_checkpoint, "--device", "cpu")
    assert found == status
    assert ("DIFFERS" in text) == bool(status)
